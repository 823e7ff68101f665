#include "tests/unit/conf_fixture.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "conf/value.h"
#include "lib/util/file.h"

struct conf_fixture conf_fixture;

static void collect(void *context, const struct conf_error *error)
{
    buffer_printf(context, "%s\n", error->message);
}

int conf_fixture_setup(void **state)
{
    char template[] = "/tmp/ringprof-conf-XXXXXX";

    (void)state;
    conf_fixture = (struct conf_fixture){.reporter = {collect, &conf_fixture.errors}};
    return mkdtemp(template) && realpath(template, conf_fixture.dir) ? chdir(conf_fixture.dir) : -1;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

int conf_fixture_teardown(void **state)
{
    (void)state;
    buffer_release(&conf_fixture.errors);
    return chdir("/") == 0 ? nftw(conf_fixture.dir, remove_entry, 8, FTW_DEPTH | FTW_PHYS) : -1;
}

void conf_fixture_write(const char *path, const char *text)
{
    assert_int_equal(file_write_atomic(path, text, strlen(text), 0600), 0);
}

unsigned conf_fixture_load(const char *file, char *const *environment, const char *options)
{
    conf_fixture_write("test.conf", file ? file : "");
    buffer_release(&conf_fixture.errors);
    return conf_load_file(&conf_fixture.conf, "test.conf", options, environment, &conf_fixture.reporter);
}

const char *conf_fixture_value(const char *key)
{
    const struct conf_setting *setting = conf_find(slice_of(key));
    struct textbuf value = textbuf_in(conf_fixture.scratch, sizeof(conf_fixture.scratch));

    assert_non_null(setting);
    conf_format_value(setting, conf_value(&conf_fixture.conf, setting), &value);
    return conf_fixture.scratch;
}

const char *conf_fixture_path(const char *name)
{
    snprintf(conf_fixture.scratch, sizeof(conf_fixture.scratch), "%s/%s", conf_fixture.dir, name);
    return conf_fixture.scratch;
}

void assert_error(const char *text)
{
    if (!strstr(buffer_text(&conf_fixture.errors), text))
        fail_msg("no \"%s\" in:\n%s", text, buffer_text(&conf_fixture.errors));
}

void assert_no_error_shows(const char *text)
{
    if (strstr(buffer_text(&conf_fixture.errors), text))
        fail_msg("\"%s\" in:\n%s", text, buffer_text(&conf_fixture.errors));
}
