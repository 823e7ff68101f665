/* Reads JFR recordings into windows: ours, the JDK's and async-profiler's, plain or compressed. It trusts nothing. */
#pragma once

#include "lib/formats/jfr/format.h"
#include "lib/window/window.h"

enum {
    JFR_MAX_CHUNK = 1 << 30,         /* bytes in one chunk; a plain file may hold any number of chunks */
    JFR_MAX_UNPACKED = 1 << 30,      /* bytes in a compressed file or a pipe, once unpacked */
    JFR_MAX_WINDOW_MEMORY = 1 << 30, /* bytes that one chunk may take as a window */
    JFR_MAX_PROPERTIES = 4096,       /* attributes, settings and counters in one chunk */
    JFR_MAX_CONSTANTS = 1 << 24,     /* entries in the pools of one chunk */
};

struct jfr_reader;

/* Return: 0, or a negative errno. Faults in the contents are found by jfr_reader_next(). */
int jfr_reader_open(const char *path, struct jfr_reader **reader);

/* Reads from memory, which must outlive the reader. NULL when out of memory. */
struct jfr_reader *jfr_reader_new(const void *data, size_t size);
void jfr_reader_free(struct jfr_reader *reader);

/* Reads the event types of `catalog` in place of those in schema/event_types.c. */
void jfr_reader_use_catalog(struct jfr_reader *reader, const struct event_catalog *catalog);

/* Spares most of the work on samples of other types: enough are left to show that they are there, with no stack. */
void jfr_reader_want_only(struct jfr_reader *reader, enum sample_type type);

/*
 * Reads the next chunk that holds anything, as a window that the caller frees. After a failure it can be called
 * again, and goes on with the next chunk if that can be found.
 * Return: 1; 0 at the end; -EBADMSG for damage; -EFBIG beyond a limit; -ENOTSUP for another format; -ENOMEM.
 */
int jfr_reader_next(struct jfr_reader *reader, struct window **window);

/* Who wrote the last chunk that was read. */
enum jfr_origin jfr_reader_origin(const struct jfr_reader *reader);

/* How much has been read, from 0 to 1. */
double jfr_reader_progress(const struct jfr_reader *reader);

/* The last failure in words, such as "the file is cut short". */
const char *jfr_reader_failure(const struct jfr_reader *reader);

/* The window of a stored .jfr.zst, or the first of any recording. Return: 0, or a failure as above. */
int jfr_read(const void *data, size_t size, struct window **window);
