/* The options that a JVM would get, from all the places where HotSpot and its launcher look. */
#pragma once

#include "lib/util/buffer.h"

/* Takes one word of a variable, whose quotes may start anywhere and have no escapes. Return: the word's end. */
const char *jvm_options_take_word(const char *at, struct buffer *word);

/* `where` is a variable's name, a file's path or "the command line". Both last only for the call. */
typedef void jvm_option_visitor(void *context, const char *option, const char *where);

/*
 * Visits them weakest first, for a JVM that `program` would start from this environment. `program` may be NULL. What a
 * script adds cannot be seen, and a file that cannot be read is passed over.
 */
void jvm_options_visit(char *const *program, jvm_option_visitor *visit, void *context);

/* The major version of the `java` that `program` names, by its JDK's `release` file. 0 if unknown. */
int jvm_version_of(char *const *program);
