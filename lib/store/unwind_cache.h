/* A folder of unwind tables, shared by one user's JVMs. */
#pragma once

#include "conf/conf.h"
#include "lib/store/room.h"
#include "lib/util/buffer.h"
#include "schema/unwind_table.h"

/* The folder is `base` followed by `folder`, as in unwind_table_path(). */
struct table_cache {
    const char *base;
    const char *folder;
    enum conf_access access; /* for the folders above it, if they must be made */
    uint64_t max_size;
    uint64_t max_age_s;          /* since a table's last use */
    struct room_ceiling ceiling; /* of its store, of which it takes only a part */
};

/* Return: whether it has a sound table for the library. That counts as a use. */
bool table_cache_has(const struct table_cache *cache, const struct library_key *key);

/* Adds a table, whole or not at all, and prunes. Return: 0 or a negative errno. */
int table_cache_put(const struct table_cache *cache, const struct library_key *key, const struct buffer *table);

/* Removes tables, least recently used first, until the bounds hold. It makes nothing. */
void table_cache_prune(const struct table_cache *cache);

/* Removes the tables that were kept beside a ring file for want of a store. For whoever removes that file. */
void table_cache_remove_beside(const char *ring_path);
