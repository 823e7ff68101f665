/* Writes windows as JFR chunks. docs/formats.md describes what they hold. */
#pragma once

#include "lib/util/buffer.h"
#include "lib/window/window.h"

/* Each period of CPU time is an event of its own, so a wild weight would make a huge file. */
#define JFR_MAX_CPU_PERIODS (1 << 24)

/*
 * Each function appends to `out`. The window must have been through window_round().
 * Return: 0, -ENOMEM, -EINVAL if it is not rounded, or -EFBIG beyond that limit or one of the reader's.
 */

/* A whole .jfr file. Such files can be joined end to end. */
int jfr_write(const struct window *window, struct buffer *out);

/* The same as a .jfr.zst file. */
int jfr_write_compressed(const struct window *window, struct buffer *out);

/* A file of several windows, no two of which should have the same `start`. Begin with all zeros. */
struct jfr_file {
    const struct event_catalog *catalog; /* NULL for the one in schema/event_types.c */
    uint32_t last_key;                   /* constants are numbered through the file, as Pyroscope needs */
    bool started;
};

int jfr_write_chunk(struct jfr_file *file, const struct window *window, struct buffer *out);
