/* The lines of the JVM's unified log (JDK 11 and later). Plain functions: no heap, no locale, no state. */
#pragma once

#include <stdint.h>

#include "base/slice.h"

/* For a number that a line does not give. JFR's readers show it as missing. */
#define UNKNOWN INT64_MIN

enum {
    LOG_NAME_SIZE = 96,
};

struct log_line {
    uint64_t time;
    struct slice tags;
    struct slice text;
};

/* Splits "[TIMEns][TAGS] TEXT", which has no newline. */
bool log_line_split(struct slice line, struct log_line *out);

/* Return: how many lines -Xlog:async says that it dropped, if this is such a notice; else 0. */
uint64_t log_line_dropped(struct slice text);

/* Return: the name of the class, if the text says that one was unloaded; else an empty slice. */
struct slice log_line_unloaded(struct slice text);

/* Times are in nanoseconds. */
struct safepoint {
    char operation[LOG_NAME_SIZE];
    int64_t time_to_safepoint;
    int64_t pause; /* all of it, reaching the safepoint included */
};

/*
 * Takes a line tagged "safepoint". JDK 11 spreads one over several, so pass the same struct each time, zeroed at first
 * and after each whole one. Return: whether it is now whole.
 */
bool log_line_safepoint(struct slice text, struct safepoint *safepoint);

/* In bytes. */
struct heap_use {
    int64_t used;
    int64_t committed;
};

/* "GC(7) Pause Young (Normal) (G1 Evacuation Pause) 24M->12M(48M) 3.210ms", of which all after the name may be missing.
 */
struct gc_line {
    uint32_t id;
    struct slice title;      /* Pause Young (Normal) (G1 Evacuation Pause) */
    struct slice remarks[2]; /* the first two in brackets */
    int64_t before;
    struct heap_use after;
    int64_t duration;
};

bool log_line_gc(struct slice text, struct gc_line *out);

/* The text within the first pair of brackets, which may hold others; `rest` moves past them. Empty if there is none. */
struct slice log_take_remark(struct slice *rest);

bool log_starts(struct slice text, const char *prefix);
bool log_contains(struct slice text, const char *part);
void log_copy(char out[LOG_NAME_SIZE], struct slice text);
