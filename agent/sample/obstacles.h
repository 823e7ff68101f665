/* Why a sampler or a group of events cannot work in this JVM, kept for `ringprof list` and `ringprof record`. */
#pragma once

#include "base/slice.h"

enum obstacle_kind {
    OBSTACLE_HEAP_SAMPLER,
    OBSTACLE_LOG,
    OBSTACLE_MESSAGES,
    OBSTACLE_LIFECYCLE,
    OBSTACLE_HOLDERS,
    OBSTACLE_EXCEPTIONS,
    OBSTACLE_NATIVE,
    OBSTACLE_KINDS,
};

/* As say(), and keeps the line. */
void obstacle_say(enum obstacle_kind kind, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The same without a word on stderr, for what the user has not asked for. */
void obstacle_keep(enum obstacle_kind kind, const char *reason);

/* Writes a line for each that holds now: the names that it affects, with spaces between, a tab, and what was said. */
void obstacles_describe(struct textbuf *out);
