/*
 * What things are called in the store: STORE/SERVICE/NAME and a suffix. Stored format; docs/store.md describes it.
 *
 *   20260301T120000.000Z-9f86d081884c7d659a2feaa0c55ad015-000042-15000ms.jfr.zst
 *   start, in UTC        run id                           number length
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

void store_name_format(const struct store_name *name, enum store_file file, char text[STORE_NAME_MAX]);

/* Return: the enum store_file, or -EINVAL unless `text` is exactly what store_name_format() writes. */
int store_name_parse(const char *text, struct store_name *name);

/* Oldest first, as their texts sort. */
int store_name_compare(const struct store_name *a, const struct store_name *b);

/* A service's folder: one path component that starts with no dot, and that no other service has. */
void store_service_folder(const char *service, char folder[STORE_FOLDER_MAX]);
