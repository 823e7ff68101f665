/* The tables in which HotSpot describes its own C++ types for debuggers. They survive stripping. Not for handlers. */
#pragma once

#include <jni.h>
#include <stdbool.h>
#include <stdint.h>

/* Return: false if this JVM has no such tables, and so is not HotSpot. */
bool structs_open(JavaVM *vm);

/* An exported symbol of libjvm, or NULL. */
void *structs_symbol(const char *name);

/* `names` is "Type::field", or several such joined by '|', of which the first that exists counts. */
int32_t structs_offset(const char *names);    /* -1 if there is none */
uintptr_t structs_address(const char *names); /* of a static field; 0 if there is none */

/* `names` is "Type", or several. Return: -1 if there is none. */
int32_t structs_size(const char *names);

int64_t structs_constant(const char *name, int64_t otherwise);
