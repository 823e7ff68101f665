/* The exporter's one way to tell the user something. */
#pragma once

#include "ring/file.h"

/* From now on lines go to the agent of `file`, which prints them. With NULL, as at first, they go to stderr. */
void say_through(const struct ring_file *file);

/*
 * say() - one line, given without "ringprof: " or a newline. Control characters are escaped and a long line is cut.
 * Context: any thread. errno is left alone.
 */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));
