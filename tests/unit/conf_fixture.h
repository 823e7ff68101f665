/* A private working folder, a settings file in it, and the errors that loading reports. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "conf/conf.h"
#include "lib/util/buffer.h"

struct conf_fixture {
    char dir[CONF_PATH_MAX];
    struct conf conf;
    struct buffer errors; /* one on each line */
    struct conf_reporter reporter;
    char scratch[CONF_ATTRIBUTES_MAX];
};

extern struct conf_fixture conf_fixture;

#define CONF_TEST(name) cmocka_unit_test_setup_teardown(name, conf_fixture_setup, conf_fixture_teardown)
#define VARIABLES(...) ((char *[]){__VA_ARGS__, NULL})

int conf_fixture_setup(void **state);
int conf_fixture_teardown(void **state);

void conf_fixture_write(const char *path, const char *text);

/* Loads with @file (NULL for an empty one) saved as "test.conf". Returns the number of errors. */
unsigned conf_fixture_load(const char *file, char *const *environment, const char *options);

/* These two return text that lasts until the next call. */
const char *conf_fixture_value(const char *key);
const char *conf_fixture_path(const char *name);

/* Fails unless the last load's errors hold @text, or do not. */
void assert_error(const char *text);
void assert_no_error_shows(const char *text);
