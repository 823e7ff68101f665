/* A hash table that numbers distinct keys 1, 2, 3 and so on. To map keys to values, index an array by that id. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct intern_entry {
    const void *key;
    uint32_t size;
    uint32_t hash;
};

/* All zeros is an empty table. Keys are compared as bytes, so a struct used as a key must have no padding. */
struct intern {
    uint32_t count; /* also the highest id */
    bool failed;    /* memory ran out at some time */
    size_t memory;  /* bytes held */

    struct intern_entry *entries;
    uint32_t *slots;
    uint32_t slot_count;
    struct intern_block *block;
};

/* Frees everything and leaves an empty table. */
void intern_release(struct intern *table);

/* Returns the key's id, copying the key if it is new; 0 when out of memory. */
uint32_t intern_add(struct intern *table, const void *key, size_t size);

/* Returns the key's id, or 0. */
uint32_t intern_find(const struct intern *table, const void *key, size_t size);

/* The table's copy of key `id` (1 to count). It never moves, is aligned to 8 bytes, and is followed by a NUL. */
static inline const void *intern_key(const struct intern *table, uint32_t id)
{
    return table->entries[id - 1].key;
}

static inline size_t intern_key_size(const struct intern *table, uint32_t id)
{
    return table->entries[id - 1].size;
}
