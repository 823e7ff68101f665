/* The names that generators and unpackers make up, less what differs from one run to the next. */
#pragma once

#include "lib/util/buffer.h"

enum generated_kind {
    GENERATED_CLASS, /* as the JVM spells it, and not an array */
    GENERATED_METHOD,
    GENERATED_LIBRARY, /* a file's name, without its folder */
};

/* Cuts those parts out of `name`. Doing it again changes nothing. Out of memory, it sets `failed`. */
void generated_make_stable(enum generated_kind kind, struct buffer *name);

/* A quick look. False if generated_make_stable() is sure to change nothing. */
bool generated_may_be(enum generated_kind kind, const char *name, size_t size);
