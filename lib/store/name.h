/*
 * What things are called in the store: STORE/SERVICE/NAME and a suffix. Stored format; docs/store.md describes it.
 *
 *   20260301T120000.000Z-9f86d081884c7d659a2feaa0c55ad015-000042-15000ms.jfr.zst
 *   start, in UTC        run id                           number length
 *
 * The number of a merged window is a 1, then those of the first and the last window that it replaces, in nine digits
 * each: 1000000042000000061.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "lib/window/window.h"

/* In a service's folder: chunks of the JVM's own recorder, each with the number of the window that it came with. */
#define STORE_JVM_FOLDER "jvm"

enum {
    STORE_NAME_MAX = 128,   /* a file's name, with its suffix and NUL */
    STORE_FOLDER_MAX = 256, /* a service's folder, with its NUL */
};

/* The files of one window. */
enum store_file {
    STORE_JFR,    /* NAME.jfr.zst; its appearance commits the window */
    STORE_PPROF,  /* NAME.pb.gz */
    STORE_MARKER, /* NAME.unsent; its contents belong to lib/otlp/ */
    STORE_FILE_KINDS,
};

/* All that a name says. */
struct store_name {
    int64_t start, end; /* epoch ns, widened to whole milliseconds */
    uint64_t number;
    uint8_t run_id[WINDOW_RUN_ID_SIZE];
};

struct store_name store_name_make(const uint8_t run_id[WINDOW_RUN_ID_SIZE], uint64_t number, int64_t start,
                                  int64_t end);
struct store_name store_name_of(const struct window *window);

/* The numbers that the JVM gave the first and the last window in it. For one that is not merged, both are its own. */
uint64_t store_name_first(const struct store_name *name);
uint64_t store_name_last(const struct store_name *name);
bool store_name_is_merged(const struct store_name *name);

/* Whether `next` is the same run's next window, with no time between the two, and one name can stand for both. */
bool store_name_continues(const struct store_name *name, const struct store_name *next);

/* The name of the windows from `first` to `last` as one. That of a single window stays. */
struct store_name store_name_merge(const struct store_name *first, const struct store_name *last);

/* Whether `merged` holds all of `part`, which must then not be read too. */
bool store_name_replaces(const struct store_name *merged, const struct store_name *part);

void store_name_format(const struct store_name *name, enum store_file file, char text[STORE_NAME_MAX]);

/* Return: the enum store_file, or -EINVAL unless `text` is exactly what store_name_format() writes. */
int store_name_parse(const char *text, struct store_name *name);

/* Oldest first, as their texts sort. */
int store_name_compare(const struct store_name *a, const struct store_name *b);

/* Run by run, in the order in which windows were recorded. A merged one comes just before those that it replaces. */
int store_name_compare_in_run(const struct store_name *a, const struct store_name *b);

/* A service's folder: one path component that starts with no dot, and that no other service has. */
void store_service_folder(const char *service, char folder[STORE_FOLDER_MAX]);
