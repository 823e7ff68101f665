#include "agent/sources/native/blocks.h"

#include <stddef.h>

#include "agent/base/own_code.h"

enum {
    WAYS = 8,    /* an address has one cache line of slots to choose from */
    FILLING = 1, /* in place of an address */
};

_Atomic uint8_t block_filter[1 << BLOCK_FILTER_BITS];
static _Alignas(64) _Atomic uintptr_t addresses[BLOCK_SLOTS];
static struct block blocks[BLOCK_SLOTS];
static _Atomic uint32_t count;

static inline __attribute__((always_inline)) uint32_t first_slot(uintptr_t address)
{
    return block_hash(address) % (BLOCK_SLOTS / WAYS) * WAYS;
}

bool blocks_add(uintptr_t address, const struct block *block)
{
    for (uint32_t slot = first_slot(address), end = slot + WAYS; slot < end; slot++) {
        uintptr_t empty = 0;

        if (!atomic_compare_exchange_strong(&addresses[slot], &empty, FILLING))
            continue;
        blocks[slot].stack = block->stack;
        blocks[slot].bytes = block->bytes;
        blocks[slot].size = block->size;
        blocks[slot].born_ms = block->born_ms;
        count++;
        block_filter[block_hash(address)]++;
        addresses[slot] = address;
        return true;
    }
    return false;
}

RELAY void blocks_remove(uintptr_t address)
{
    for (uint32_t slot = first_slot(address), end = slot + WAYS; address > FILLING && slot < end; slot++) {
        uintptr_t held = atomic_load_explicit(&addresses[slot], memory_order_relaxed);

        if (held == address && atomic_compare_exchange_strong(&addresses[slot], &held, 0)) {
            block_filter[block_hash(address)]--;
            count--;
        }
    }
}

uint32_t blocks_count(void)
{
    return count;
}

struct block *blocks_at(uint32_t slot, uintptr_t *address)
{
    *address = addresses[slot];
    return *address > FILLING ? &blocks[slot] : NULL;
}
