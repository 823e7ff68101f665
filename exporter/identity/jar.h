/* Small files with short names, other than classes, out of a jar, which is distrusted. */
#pragma once

#include "lib/util/buffer.h"

enum {
    JAR_ENTRY_MAX = 1 << 20,
};

struct jar;

/* A folder will do too, as on a class path. Anything else has no entries. It may return NULL. */
struct jar *jar_open(const char *path);
void jar_close(struct jar *jar);

/* Replaces the contents of @out. @jar may be NULL. Return: whether the entry is there, sound and small enough. */
bool jar_read(const struct jar *jar, const char *name, struct buffer *out);
