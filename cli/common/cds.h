/*
 * From JDK 12 on, HotSpot exits at once if it has a native agent and may write a class data sharing (CDS) archive. It
 * does so before it loads the agent, so only the command can see it coming. The AOT cache of JDK 25 has no such rule.
 */
#pragma once

#include <limits.h>
#include <stdbool.h>

struct cds_conflict {
    const char *option; /* without its value */
    char where[PATH_MAX];
    const char *cure;
};

/* Whether a JVM that `program` starts from this environment would exit so. `program` may be NULL. */
bool cds_find_conflict(char *const *program, struct cds_conflict *conflict);
