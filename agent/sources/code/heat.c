#include "agent/sources/code/heat.h"

#include <errno.h>

#include "agent/base/mix.h"
#include "agent/base/pages.h"

enum {
    ENTRIES = 1 << 13,
    WAYS = 8,
    COPIES_PER_STEP = 64,
    MAX_COPIES = 12 * COPIES_PER_STEP,
};

/* An entry is one word: the window's number, the piece's hash, and its heat. A race loses a count or repeats a copy. */
#define WINDOW_SHIFT 48
#define HEAT_MASK UINT64_C(0xffff)
#define COPIED HEAT_MASK

static _Atomic uint64_t *entries;

/* The holder of `copying` writes the other three. */
static _Atomic bool copying;
static uint64_t counted_window;
static uint32_t copies;
static uint64_t claimed; /* the entry's value, should another piece take its place meanwhile */

int heat_start(void)
{
    if (!entries)
        entries = pages_reserve(ENTRIES * sizeof(*entries));
    return entries ? 0 : -ENOMEM;
}

/* Return: the entry that has `identity`, which takes the place of the coldest if it is new. */
static _Atomic uint64_t *find(uint64_t identity, uint64_t hash, uint64_t *heat)
{
    _Atomic uint64_t *set = &entries[(hash >> 48) * WAYS % ENTRIES];
    _Atomic uint64_t *coldest = set;
    uint64_t least = UINT64_MAX;

    for (_Atomic uint64_t *entry = set; entry < set + WAYS; entry++) {
        const uint64_t value = atomic_load_explicit(entry, memory_order_relaxed);

        *heat = (value ^ identity) >> WINDOW_SHIFT ? 0 : value & HEAT_MASK;
        if ((value & ~HEAT_MASK) == identity)
            return entry;
        if (*heat < least) {
            least = *heat;
            coldest = entry;
        }
    }
    *heat = 0;
    return coldest;
}

_Atomic uint64_t *heat_count(uint64_t window, uint64_t key, uint32_t compile_id)
{
    const uint64_t hash = mix(mix(1, key), compile_id);
    const uint64_t identity = window << WINDOW_SHIFT | (hash >> 16 & UINT32_MAX) << 16;
    uint64_t heat;
    _Atomic uint64_t *entry = find(identity, hash, &heat);

    if (heat == COPIED)
        return NULL;
    heat += heat < COPIED - 1;
    atomic_store_explicit(entry, identity | heat, memory_order_relaxed);
    /* (X) Acquire, pairs with (Y). */
    if (atomic_exchange_explicit(&copying, true, memory_order_acquire))
        return NULL;
    if (window > counted_window) {
        counted_window = window;
        copies = 0;
    }
    if (copies < MAX_COPIES && heat >= 1U << copies / COPIES_PER_STEP) {
        copies++;
        claimed = identity;
        return entry;
    }
    heat_settle(entry, false);
    return NULL;
}

void heat_settle(_Atomic uint64_t *entry, bool copied)
{
    if (copied)
        atomic_store_explicit(entry, claimed | COPIED, memory_order_relaxed);
    /* (Y) Release, pairs with (X): the next to copy sees these counts, and has the record's buffer to itself. */
    atomic_store_explicit(&copying, false, memory_order_release);
}
