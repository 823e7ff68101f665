/* The JVM's -XX flags. */
#ifndef AGENT_HOTSPOT_FLAGS_H
#define AGENT_HOTSPOT_FLAGS_H

#include <stdbool.h>

/* Where the flag's value is, or NULL if this JVM has no such flag. */
void *flag_address(const char *name);

/* False also if there is no such flag. */
bool flag_is_on(const char *name);

/* Turns a boolean flag on, unless the user chose its value. */
void flag_prefer_on(const char *name);

#endif
