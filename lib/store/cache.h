/* A folder of files that can be made again, such as the store's unwind tables. */
#pragma once

#include <stdint.h>

enum {
    CACHE_PARTS = 2, /* a cache may take this part of what its store may hold */
};

/*
 * cache_prune() - remove files, least recently used first, until both bounds hold. A use is a change of the mtime.
 * Return: the bytes that are left, as retention counts them.
 */
uint64_t cache_prune(int folder, uint64_t max_size, uint64_t max_age_s);
