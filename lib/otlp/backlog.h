/* Finds the windows in a store that wait for some destinations. */
#pragma once

#include "lib/otlp/marker.h"
#include "lib/util/array.h"
#include "lib/util/intern.h"

/* All zeros is empty. */
struct backlog {
    struct intern paths;
    ARRAY(uint32_t) attempts; /* of path id n, at n - 1 */
    unsigned foreign;         /* windows that wait for other destinations */
    unsigned damaged;         /* markers that say nothing, and are now removed */
};

/*
 * Fills a backlog for each of @count destinations; the first counts what is foreign to all, or damaged. Also removes
 * damaged markers; retention removes orphans. Return: 0, or a negative errno if the search fell short.
 */
int backlog_find(struct backlog *backlog, const char *store, const struct destination *destinations, size_t count);
void backlog_release(struct backlog *backlog);
