/* Rewriting a class file so that some of its methods start with a call. It needs no JVM, and distrusts its input. */
#pragma once

#include <stddef.h>

#include "agent/sources/probe/java/classfile/verdict.h"

struct class_bytes {
    const uint8_t *data;
    size_t size;
};

struct rewrite {
    const char *method;       /* NULL for every method that can be probed */
    const char *descriptor;   /* how theirs starts; "" for every overload */
    const char *callee_class; /* such as java/lang/Hook */
    const char *callee;       /* static, taking and returning nothing */
};

/* Return: the verdict. Only with VERDICT_FINE is `result` set, and the caller must then free its data. */
enum verdict class_rewrite(struct class_bytes class, const struct rewrite *rewrite, struct class_bytes *result);

/* Copies the class's own name, such as java/util/Map$Entry. Return: false if it has none that fits. */
bool class_file_name(struct class_bytes class, char *out, size_t size);
