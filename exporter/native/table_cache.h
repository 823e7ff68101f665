/* A folder of unwind tables, shared by one user's JVMs. */
#ifndef EXPORTER_NATIVE_TABLE_CACHE_H
#define EXPORTER_NATIVE_TABLE_CACHE_H

#include "conf/conf.h"
#include "exporter/store/room.h"
#include "exporter/util/buffer.h"
#include "ring/unwind_table.h"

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

/* Removes the folder and its tables. */
void table_cache_remove(const struct table_cache *cache);

#endif
