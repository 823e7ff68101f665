/* The sampled blocks that have not been freed, in a fixed table. Context: any; nothing here waits or sets errno. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    BLOCK_FILTER_BITS = 15,
    BLOCK_SLOTS = 8192,
};

struct block {
    _Atomic uint64_t stack; /* generation << 32 | its RING_NAME_STACK, which is 0 if there was no room for that */
    _Atomic uint64_t bytes; /* that it stands for */
    _Atomic uint32_t size;  /* its own, or UINT32_MAX */
    _Atomic uint32_t born_ms;
};

/* How many blocks there are of each hash. */
extern _Atomic uint8_t block_filter[1 << BLOCK_FILTER_BITS] __attribute__((visibility("hidden")));

static inline __attribute__((always_inline)) uint32_t block_hash(uintptr_t address)
{
    return (uint32_t)(address * 0x9e3779b97f4a7c15ULL >> (64 - BLOCK_FILTER_BITS));
}

/* Relaxed: whoever frees a block has been handed it by the thread that added it. */
static inline __attribute__((always_inline)) bool blocks_may_have(uintptr_t address)
{
    return atomic_load_explicit(&block_filter[block_hash(address)], memory_order_relaxed);
}

/* Return: false if there is no room. */
bool blocks_add(uintptr_t address, const struct block *block);

/* Before the allocator has it back, since another thread may then be given the same address. */
void blocks_remove(uintptr_t address);

uint32_t blocks_count(void);

/* Return: the block in a slot, or NULL. It may be freed, and another put in its place, at any moment. */
struct block *blocks_at(uint32_t slot, uintptr_t *address);
