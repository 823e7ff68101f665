/*
 * A direct-mapped cache that any handler may read or write at any moment. An entry carries a check of its key and
 * content, so one torn by two writers reads as a miss.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "agent/base/mix.h"
#include "ring/layout.h"

enum {
    CACHE_ENTRIES = 1 << 14,
};

struct cache_entry {
    _Atomic uint64_t check;
    _Atomic uint64_t first;
    _Atomic uint64_t second;
    _Atomic uint64_t third;
};

struct cached {
    uint64_t first, second, third;
};

static inline struct cache_entry *cache_slot(struct cache_entry *cache, uint64_t key)
{
    return &cache[(key * 0x9e3779b97f4a7c15ULL) >> 50 & (CACHE_ENTRIES - 1)];
}

/* An entry of another generation holds references that mean nothing now, so that is part of the check. */
static inline uint64_t cache_check(uint64_t key, uint32_t generation, struct cached value)
{
    return mix(key, generation) ^ mix(value.first, value.second * 0xc2b2ae3d27d4eb4fULL) ^ mix(value.third, 1);
}

static inline bool cache_get(struct cache_entry *cache, uint64_t key, uint32_t generation, struct cached *value)
{
    struct cache_entry *entry = cache_slot(cache, key);
    /* (P) Acquire, pairs with (Q): the names that the entry refers to are whole. */
    const uint64_t check = atomic_load_explicit(&entry->check, memory_order_acquire);

    value->first = atomic_load_explicit(&entry->first, memory_order_relaxed);
    value->second = atomic_load_explicit(&entry->second, memory_order_relaxed);
    value->third = atomic_load_explicit(&entry->third, memory_order_relaxed);
    return check == cache_check(key, generation, *value);
}

static inline void cache_put(struct cache_entry *cache, uint64_t key, uint32_t generation, struct cached value)
{
    struct cache_entry *entry = cache_slot(cache, key);

    atomic_store_explicit(&entry->first, value.first, memory_order_relaxed);
    atomic_store_explicit(&entry->second, value.second, memory_order_relaxed);
    atomic_store_explicit(&entry->third, value.third, memory_order_relaxed);
    /* (Q) Release, pairs with (P). */
    atomic_store_explicit(&entry->check, cache_check(key, generation, value), memory_order_release);
}
