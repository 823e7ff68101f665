#include "agent/walk/native/libraries.h"

#include <errno.h>
#include <limits.h>

#include "agent/base/guard/guard.h"
#include "agent/base/pages.h"
#include "base/clock.h"
#include "ring/control.h"
#include "ring/names.h"

enum {
    SLOTS = 256,
    PRELOADED = 32,
    CACHE_BITS = 15,
    RULE_BITS = 16,
    PREFETCHED_FRAMES = 24,
    PREFETCHED_FRAME_SIZE = 32768,
};

_Static_assert(sizeof(((struct native_walk *)0)->checked) * CHAR_BIT == SLOTS, "a walk has a bit for each slot");
_Static_assert(UNWIND_MAX_RULES == 1 << RULE_BITS, "a cache entry holds any rule's number");

enum slot_state {
    SLOT_FREE,
    SLOT_CLAIMED,
    SLOT_LISTED,
    SLOT_UNLISTED,
};

/* Apart from the libraries, so that a search reads few cache lines. */
struct slot {
    _Atomic uintptr_t start;
    _Atomic uint32_t size; /* of the code; 0 unless listed */
    _Atomic uint32_t state;
};

static struct slot slots[SLOTS];
static _Atomic uint32_t slots_used; /* no slot from here on was ever claimed */
static struct library libraries[SLOTS];
static _Atomic bool news; /* for native_tend() */

/* An entry is: address << 32 | (slot + 1) << RULE_BITS | the rule's number. */
static _Atomic uint64_t *rule_cache;

static const struct ring_file *ring_file;

/* The agent's thread's own. */
static struct {
    char *store_dir;
    bool preloaded;
    uint32_t tables_built;
    bool looked[SLOTS]; /* for a table, since `tables_built` last changed */
} tending;

int native_start(const struct ring_file *file, const char *store_dir)
{
    ring_file = file;
    tending.store_dir = strdup(store_dir);
    if (!rule_cache)
        rule_cache = pages_reserve_hashed(sizeof(*rule_cache) << CACHE_BITS);
    return tending.store_dir && rule_cache ? loader_start() : -ENOMEM;
}

static uint32_t claim_slot(void)
{
    for (uint32_t slot = 0; slot < SLOTS; slot++) {
        uint32_t state = SLOT_FREE, used = atomic_load(&slots_used);

        /* (D) Acquire, pairs with (C): the slot's last user has finished with it. */
        if (atomic_load_explicit(&slots[slot].state, memory_order_relaxed) != SLOT_FREE ||
            !atomic_compare_exchange_strong(&slots[slot].state, &state, SLOT_CLAIMED))
            continue;
        while (used <= slot && !atomic_compare_exchange_weak(&slots_used, &used, slot + 1))
            ;
        return slot;
    }
    return SLOTS;
}

/* Two walks may add one library at once. That wastes a slot, and nothing else. */
static struct library *add(uintptr_t node, uintptr_t pc)
{
    const uint32_t slot = node ? claim_slot() : SLOTS;
    struct library *library = &libraries[slot];
    struct ring_name_mapping *mapping;

    if (slot == SLOTS)
        return NULL;
    if (!loader_describe(node, pc, &library->loaded)) {
        atomic_store(&slots[slot].state, SLOT_FREE);
        return NULL;
    }
    mapping = &library->loaded.mapping;
    mapping->seen_ms = (uint32_t)((ring_now() - ring_file->header.start_time) / NS_PER_MS);
    atomic_store_explicit(&slots[slot].start, library->loaded.bias + mapping->text_start, memory_order_relaxed);
    /* (A) Release, pairs with (B) in find_listed(): the library is whole before a walk can find it. */
    atomic_store_explicit(&slots[slot].size, mapping->text_end - mapping->text_start, memory_order_release);
    atomic_store(&slots[slot].state, SLOT_LISTED);
    atomic_store(&news, true);
    /* Its table may be in the store already, and only the agent's thread can map it. */
    ring_bell(&ring_file->state->agent_bell);
    return library;
}

static struct library *find_listed(struct native_walk *walk, uintptr_t pc)
{
    const uint32_t used = atomic_load_explicit(&slots_used, memory_order_relaxed);

    for (uint32_t slot = 0; slot < used; slot++) {
        /* (B) Acquire, pairs with (A). Sequentially consistent too, for the sake of `walks_drained`. */
        const uint32_t size = atomic_load(&slots[slot].size);
        const uint64_t bit = 1ULL << slot % 64;

        if (pc - atomic_load_explicit(&slots[slot].start, memory_order_relaxed) >= size)
            continue;
        if ((walk->checked[slot / 64] & bit) || loader_still_has(&libraries[slot].loaded)) {
            walk->checked[slot / 64] |= bit;
            return &libraries[slot];
        }
    }
    return NULL;
}

struct library *libraries_find(struct native_walk *walk, uintptr_t pc)
{
    struct library *library = find_listed(walk, pc);

    return library || !pc ? library : add(loader_find(pc), pc);
}

ring_ref library_name(struct library *library, uint32_t generation)
{
    _Atomic uint64_t *named = &library->named[generation % 2];
    /* (H) Acquire, pairs with (I) below: the mapping is whole before another walk's record refers to it. */
    const uint64_t known = atomic_load_explicit(named, memory_order_acquire);
    ring_ref ref;

    if (known >> 32 == generation)
        return (ring_ref)known;
    ref = ring_names_append_mapping(ring_file, generation, &library->loaded.mapping);
    /* (I) Release. */
    if (ref)
        atomic_store_explicit(named, (uint64_t)generation << 32 | ref, memory_order_release);
    return ref;
}

static uint64_t rule_tag(const struct library *library, uint32_t address)
{
    return (uint64_t)address << 32 | (uint64_t)(library - libraries + 1) << RULE_BITS;
}

static _Atomic uint64_t *rule_entry(uint64_t tag)
{
    return &rule_cache[(tag >> RULE_BITS) * 0x9e3779b97f4a7c15ULL >> (64 - CACHE_BITS)];
}

/* Unchecked, which is good enough for a hint. */
static const struct library *find_with_table(uintptr_t pc)
{
    const uint32_t used = atomic_load_explicit(&slots_used, memory_order_relaxed);

    for (uint32_t slot = 0; slot < used; slot++)
        if (pc - atomic_load_explicit(&slots[slot].start, memory_order_relaxed) < atomic_load(&slots[slot].size))
            return atomic_load_explicit(&libraries[slot].has_table, memory_order_acquire) ? &libraries[slot] : NULL;
    return NULL;
}

static uintptr_t index_of(const struct unwind_table *table, uint32_t address)
{
    return table->index + ((address - table->text_start) >> UNWIND_BLOCK_SHIFT) * sizeof(uint32_t);
}

void native_prefetch(uintptr_t pc, uintptr_t sp, uintptr_t fp)
{
    uint64_t tags[PREFETCHED_FRAMES];
    uint32_t count = 0;

    /* Most of the JVM's own code keeps frame pointers, which give the callers with no rule at all. */
    for (uint32_t frame = 0; frame < PREFETCHED_FRAMES; frame++) {
        const struct library *library = find_with_table(pc);

        if (library) {
            tags[count] = rule_tag(library, (uint32_t)(pc - library->loaded.bias));
            __builtin_prefetch((const void *)rule_entry(tags[count++]));
        }
        if (fp - sp >= PREFETCHED_FRAME_SIZE || (frame && !library))
            break;
        sp = fp + 2 * sizeof(fp);
        pc = guard_word(fp + sizeof(fp)) - 1;
        fp = guard_word(fp);
    }
    for (uint32_t i = 0; i < count; i++) {
        const struct unwind_table *table = &libraries[(uint16_t)(tags[i] >> RULE_BITS) - 1].table;
        const uint64_t number = atomic_load_explicit(rule_entry(tags[i]), memory_order_relaxed) ^ tags[i];
        const uint32_t address = (uint32_t)(tags[i] >> 32);

        if (number < table->rule_count)
            __builtin_prefetch((const void *)(table->rules + number * sizeof(struct unwind_rule)));
        else if (address - table->text_start < table->text_size)
            __builtin_prefetch((const void *)index_of(table, address));
    }
}

bool library_rule(const struct library *library, uint32_t address, struct unwind_rule *rule)
{
    const uint64_t tag = rule_tag(library, address);
    _Atomic uint64_t *cached = rule_entry(tag);
    uint64_t number;

    /* (F) Acquire, pairs with (E) in look_for_table(). */
    if (!atomic_load_explicit(&library->has_table, memory_order_acquire))
        return false;
    number = atomic_load_explicit(cached, memory_order_relaxed) ^ tag;
    if (number >= library->table.rule_count) {
        number = unwind_table_find(&library->table, address, guard_u32);
        atomic_store_explicit(cached, tag | number, memory_order_relaxed);
    }
    *rule = unwind_table_rule(&library->table, (uint32_t)number, guard_u32);
    return true;
}

static bool map_table(struct library *library, const char *base, const char *folder)
{
    const struct library_key key = library_key(&library->loaded.mapping);
    char path[PATH_MAX];

    return base[0] && unwind_table_path(path, sizeof(path), base, folder, &key) &&
           unwind_table_map(path, &key, guard_u32, &library->table) == 0;
}

static void look_for_table(struct library *library)
{
    /* (E) Release: the table's geometry is written before a walk uses it. */
    if (map_table(library, tending.store_dir, UNWIND_STORE_FOLDER) ||
        map_table(library, ring_file->path, UNWIND_FALLBACK_FOLDER))
        atomic_store_explicit(&library->has_table, true, memory_order_release);
}

/* Lists the libraries that the JVM starts with, so that tables from earlier runs serve their very first samples. */
static void preload(void)
{
    uintptr_t node = 0;

    for (unsigned i = 0; i < PRELOADED && (node = loader_next(node)); i++) {
        bool listed = false;

        for (uint32_t slot = 0; slot < atomic_load(&slots_used); slot++)
            listed |= atomic_load(&slots[slot].state) == SLOT_LISTED && libraries[slot].loaded.node == node;
        if (!listed)
            add(node, 0);
    }
}

static void free_unlisted(void)
{
    for (size_t i = 0; i < 1U << CACHE_BITS; i++)
        atomic_store_explicit(&rule_cache[i], 0, memory_order_relaxed);
    for (uint32_t slot = 0; slot < SLOTS; slot++) {
        struct library *library = &libraries[slot];

        if (atomic_load(&slots[slot].state) != SLOT_UNLISTED)
            continue;
        unwind_table_unmap(&library->table);
        library->has_table = false;
        library->named[0] = library->named[1] = 0;
        tending.looked[slot] = false;
        /* (C) Release, pairs with (D) in claim_slot(). */
        atomic_store(&slots[slot].state, SLOT_FREE);
    }
}

bool native_has_news(void)
{
    return atomic_load(&news) || atomic_load(&ring_file->state->tables_built) != tending.tables_built;
}

void native_tend(bool (*walks_drained)(void))
{
    const uint32_t built = atomic_load(&ring_file->state->tables_built);
    bool any_unlisted = false;

    if (!tending.preloaded)
        preload();
    tending.preloaded = true;
    atomic_store(&news, false);
    if (built != tending.tables_built)
        memset(tending.looked, 0, sizeof(tending.looked));
    tending.tables_built = built;

    for (uint32_t slot = 0; slot < atomic_load(&slots_used); slot++) {
        struct library *library = &libraries[slot];
        const uint32_t state = atomic_load(&slots[slot].state);

        any_unlisted |= state == SLOT_UNLISTED;
        if (state != SLOT_LISTED)
            continue;
        if (!loader_still_has(&library->loaded)) {
            atomic_store(&slots[slot].size, 0);
            atomic_store(&slots[slot].state, SLOT_UNLISTED);
            any_unlisted = true;
        } else if (!library->has_table && !tending.looked[slot]) {
            look_for_table(library);
            tending.looked[slot] = true;
        }
    }
    if (any_unlisted && walks_drained())
        free_unlisted();
    else if (any_unlisted)
        atomic_store(&news, true);
}
