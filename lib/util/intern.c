#include "lib/util/intern.h"

#include <stdlib.h>
#include <string.h>

#include "lib/util/hash.h"

enum {
    FIRST_SLOTS = 64,
    MAX_SLOTS = 1 << 30,
    FIRST_BLOCK = 1024,
    LARGEST_BLOCK = 64 * 1024,
};

struct intern_block {
    struct intern_block *previous;
    size_t used;
    size_t size;
    _Alignas(8) char bytes[];
};

void intern_release(struct intern *table)
{
    while (table->block) {
        struct intern_block *previous = table->block->previous;
        free(table->block);
        table->block = previous;
    }
    free(table->entries);
    free(table->slots);
    *table = (struct intern){0};
}

/* A slot has an id in the bits that index the slots, and above them the rest of the hash, which spares most loads. */
static uint32_t id_in(const struct intern *table, uint32_t slot)
{
    return slot & (table->slot_count - 1);
}

/* The slot that holds the key, or else the free one where it belongs. */
static uint32_t *find_slot(const struct intern *table, const void *key, size_t size, uint32_t hash)
{
    uint32_t mask = table->slot_count - 1;
    for (uint32_t i = hash & mask;; i = (i + 1) & mask) {
        uint32_t *slot = &table->slots[i];
        if (!*slot)
            return slot;
        if ((*slot ^ hash) & ~mask)
            continue;
        const struct intern_entry *entry = &table->entries[id_in(table, *slot) - 1];
        if (entry->hash == hash && entry->size == size && (size == 0 || memcmp(entry->key, key, size) == 0))
            return slot;
    }
}

/* There are two slots for each entry, which keeps searches short. */
static bool grow(struct intern *table)
{
    if (table->slot_count >= MAX_SLOTS)
        return false;
    uint32_t slot_count = table->slot_count ? table->slot_count * 2 : FIRST_SLOTS;
    struct intern_entry *entries = realloc(table->entries, slot_count / 2 * sizeof(*entries));
    if (!entries)
        return false;
    table->entries = entries;
    uint32_t *slots = calloc(slot_count, sizeof(*slots));
    if (!slots)
        return false;
    for (uint32_t id = 1; id <= table->count; id++) {
        uint32_t i = entries[id - 1].hash & (slot_count - 1);
        while (slots[i])
            i = (i + 1) & (slot_count - 1);
        slots[i] = id | (entries[id - 1].hash & ~(slot_count - 1));
    }
    free(table->slots);
    table->memory += (slot_count - table->slot_count) * (sizeof(*slots) + sizeof(*entries) / 2);
    table->slots = slots;
    table->slot_count = slot_count;
    return true;
}

static const void *copy_key(struct intern *table, const void *key, size_t size)
{
    size_t needed = (size + 8) & ~(size_t)7;
    struct intern_block *block = table->block;
    if (!block || block->size - block->used < needed) {
        size_t block_size = block ? block->size * 2 : FIRST_BLOCK;
        if (block_size > LARGEST_BLOCK)
            block_size = LARGEST_BLOCK;
        if (block_size < needed)
            block_size = needed;
        block = malloc(sizeof(*block) + block_size);
        if (!block)
            return NULL;
        *block = (struct intern_block){.previous = table->block, .size = block_size};
        table->block = block;
        table->memory += block_size;
    }
    char *copy = block->bytes + block->used;
    block->used += needed;
    if (size)
        memcpy(copy, key, size);
    copy[size] = 0;
    return copy;
}

uint32_t intern_add(struct intern *table, const void *key, size_t size)
{
    if (size > INT32_MAX || (table->count == table->slot_count / 2 && !grow(table))) {
        table->failed = true;
        return 0;
    }
    uint32_t hash = (uint32_t)hash64(key, size, 0);
    uint32_t *slot = find_slot(table, key, size, hash);
    if (*slot)
        return id_in(table, *slot);
    const void *copy = copy_key(table, key, size);
    if (!copy) {
        table->failed = true;
        return 0;
    }
    table->entries[table->count] = (struct intern_entry){copy, (uint32_t)size, hash};
    *slot = ++table->count | (hash & ~(table->slot_count - 1));
    return table->count;
}

uint32_t intern_find(const struct intern *table, const void *key, size_t size)
{
    return table->count ? id_in(table, *find_slot(table, key, size, (uint32_t)hash64(key, size, 0))) : 0;
}
