/*
 * What may be recorded of a command line. Nothing tells a secret from another value, so every value is masked unless
 * it is known to be harmless, or its name is in `keep`, the setting jvm.keep.
 */
#pragma once

#include "base/slice.h"

#define SECRET_MASK "***"

/* Adds one of the JVM's own options, or a line of its flags file, to `out`. `is_number` knows the -XX flags. */
void secrets_mask_option(struct slice option, const char *keep, bool (*is_number)(struct slice flag),
                         struct textbuf *out);

/* Adds the value of a -XX flag that holds text. */
void secrets_mask_flag(struct slice name, struct slice value, const char *keep, struct textbuf *out);

/* Adds the options of the agent at `path`. */
void secrets_mask_agent(struct slice path, struct slice options, const char *keep, struct textbuf *out);

/*
 * Adds the main class or jar, and the program's arguments. The JVM has joined those of `command` by spaces. Only
 * `process`, the text of /proc/self/cmdline, tells a name from a piece of a value; without it no name is kept.
 */
void secrets_mask_command(struct slice command, struct slice process, const char *keep, struct textbuf *out);
