/*
 * The ring file's resource attributes: "key\0value\0" for each. The agent publishes what it knows before it starts the
 * exporter. The first exporter adds what takes files to find out, and publishes them once more, without the hints.
 */
#pragma once

#include "ring/file.h"

/* Hints are for that exporter, and no attributes. No user's key has a control character. */
#define RESOURCE_HINT "\t"
#define RESOURCE_HINT_NAME RESOURCE_HINT "name"               /* "given", or "guessed" from the main class or jar */
#define RESOURCE_HINT_JAR RESOURCE_HINT "jar"                 /* that of -jar */
#define RESOURCE_HINT_CLASS_PATH RESOURCE_HINT "class_path"   /* its start, if it is long */
#define RESOURCE_HINT_JAVA_AGENTS RESOURCE_HINT "java_agents" /* their jars, joined by ':' */

/* All zeros is empty. */
struct resource {
    size_t length;
    char text[RING_TEXT_SIZE];
};

void resource_read(struct resource *resource, const struct ring_file *file);
void resource_publish(const struct resource *resource, const struct ring_file *file);

/* The first value of a key stands. An empty one, or one without room, is left out. */
void resource_add(struct resource *resource, const char *key, const char *value);

/* The key after @previous (NULL for the first), or NULL. */
const char *resource_next(const struct resource *resource, const char *previous);
const char *resource_value_of(const char *key);

/* "" if there is none. */
const char *resource_get(const struct resource *resource, const char *key);

static inline bool resource_is_hint(const char *key)
{
    return key[0] == RESOURCE_HINT[0];
}
