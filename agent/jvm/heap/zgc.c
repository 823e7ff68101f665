#include "agent/jvm/heap/zgc.h"

#include <stdio.h>

#include "agent/base/guard/guard.h"
#include "agent/jvm/capabilities.h"
#include "agent/jvm/structs.h"

#if defined(__x86_64__)
#include "agent/jvm/heap/x86_64/colors.h"
#elif defined(__aarch64__)
#include "agent/jvm/heap/aarch64/colors.h"
#endif

enum {
    GRANULE_SHIFT = 21,
    /* A forwarding entry: whether it is used, the object's new offset in the heap, and its old index in the page. */
    ENTRY_OFFSET_BITS = 45,
    ENTRY_INDEX_SHIFT = 46,
    /* Tables are at most half full. */
    MAX_STEPS = 256,
    YOUNG_FLIPPED = 1,
    OLD_FLIPPED = 2,
    REMEMBERED_BITS = 0x30,
};

enum generation {
    YOUNG,
    OLD,
    GENERATIONS,
};

static struct {
    bool generational;
    uintptr_t offset_mask;
    uintptr_t good_mask, bad_mask; /* where they are: they change with each phase */
    uintptr_t tables[GENERATIONS]; /* each has, for each granule, the forwarding of its page if that is being emptied */
    uint32_t page_start, alignment_shift, entry_count, entries; /* in a forwarding */
} zgc;

/* Once both kinds were in one JVM, the older one's types began with X. */
static const char *named(const char *rest, char name[static 64])
{
    (void)snprintf(name, 64, "%c%s", zgc.generational ? 'Z' : 'X', rest);
    return name;
}

static bool member(const char *rest, uint32_t *offset)
{
    char name[64];

    *offset = (uint32_t)structs_offset(named(rest, name));
    return *offset != HOTSPOT_ABSENT;
}

/* Return: the address of one of the collector's global variables, or 0. */
static uintptr_t global(const char *rest)
{
    char name[64];
    const uintptr_t instance = structs_address(named("GlobalsForVMStructs::_instance_p", name));
    uint32_t offset;

    return instance && member(rest, &offset) ? guard_word(guard_word(instance) + offset) : 0;
}

/* The generations are not exported. Each starts with its id, two pointers into the heap, a length and a table. */
static bool find_generations(uintptr_t heap)
{
    const int32_t size = structs_size("ZHeap");
    uint32_t allocator, pages;
    uint32_t found = 0;

    if (size < 0 || !member("Heap::_page_allocator", &allocator) || !member("Heap::_page_table", &pages))
        return false;
    for (uintptr_t at = heap; at + 5 * WORD <= heap + (uintptr_t)size; at += WORD) {
        const uint8_t id = guard_u8(at);

        if (guard_word(at + WORD) == heap + allocator && guard_word(at + 2 * WORD) == heap + pages && id <= OLD &&
            guard_word(at + 3 * WORD) - 1 <= zgc.offset_mask >> GRANULE_SHIFT) {
            zgc.tables[id] = guard_word(at + 4 * WORD);
            found++;
        }
    }
    return found == GENERATIONS && zgc.tables[YOUNG] && zgc.tables[OLD];
}

static bool find_single_table(uintptr_t heap)
{
    uint32_t table, map;

    if (!member("Heap::_forwarding_table", &table) || !member("GranuleMapForForwarding::_map", &map))
        return false;
    zgc.tables[YOUNG] = guard_word(heap + table + map);
    return zgc.tables[YOUNG] != 0;
}

bool zgc_start(uintptr_t collected_heap)
{
    char name[64];
    uintptr_t offset_mask;
    uint32_t heap;

    zgc.generational = jvm_has(JVM_GENERATIONAL_ZGC);
    if (zgc.generational) {
        offset_mask = global("GlobalsForVMStructs::_ZAddressOffsetMask");
        zgc.good_mask = global("GlobalsForVMStructs::_ZPointerLoadGoodMask");
        zgc.bad_mask = global("GlobalsForVMStructs::_ZPointerLoadBadMask");
    } else {
        offset_mask = global("GlobalsForVMStructs::_XAddressOffsetMask");
        zgc.good_mask = global("GlobalsForVMStructs::_XAddressGoodMask");
        zgc.bad_mask = global("GlobalsForVMStructs::_XAddressWeakBadMask");
    }
    zgc.entries = (uint32_t)structs_size(named("Forwarding", name));
    if (!offset_mask || !zgc.good_mask || !zgc.bad_mask || zgc.entries == HOTSPOT_ABSENT ||
        structs_constant(named("GranuleSizeShift", name), 0) != GRANULE_SHIFT ||
        !member("Forwarding::_virtual", &zgc.page_start) || !member("Forwarding::_entries", &zgc.entry_count) ||
        !member("Forwarding::_object_alignment_shift", &zgc.alignment_shift) || !member("CollectedHeap::_heap", &heap))
        return false;
    zgc.offset_mask = guard_word(offset_mask);
    return zgc.generational ? find_generations(collected_heap + heap) : find_single_table(collected_heap + heap);
}

/* Thomas Wang's 32-bit mix, by which ZGC places its entries. */
static uint32_t first_place(uint32_t index)
{
    uint32_t hash = index * 32767 - 1;

    hash = (hash ^ hash >> 12) * 5;
    hash = (hash ^ hash >> 4) * 2057;
    return hash ^ hash >> 16;
}

static uintptr_t forwarding_of(enum generation generation, uintptr_t address)
{
    return guard_word(zgc.tables[generation] + ((address & zgc.offset_mask) >> GRANULE_SHIFT) * WORD);
}

/* An object with no entry has not been moved yet, and is whole where it was. */
static uintptr_t forward(uintptr_t forwarding, uintptr_t address)
{
    if (!forwarding)
        return address;

    const uintptr_t in_page = (address & zgc.offset_mask) - guard_word(forwarding + zgc.page_start);
    const uintptr_t index = in_page >> guard_u8(forwarding + zgc.alignment_shift) % 64;
    const uintptr_t last = guard_word(forwarding + zgc.entry_count) - 1;
    const uintptr_t first = first_place((uint32_t)index);

    for (uintptr_t step = first; step < first + MAX_STEPS; step++) {
        const uintptr_t entry = guard_word(forwarding + zgc.entries + (step & last) * WORD);

        if (!(entry & 1))
            return address;
        if (entry >> ENTRY_INDEX_SHIFT == index)
            return (address & ~zgc.offset_mask) | (entry >> 1 & ((1UL << ENTRY_OFFSET_BITS) - 1));
    }
    return 0;
}

static uintptr_t resolve_generational(uintptr_t reference)
{
    const uintptr_t address = color_strip(reference);
    const uint32_t flipped = color_epoch(reference) ^ color_epoch(guard_word(zgc.good_mask));

    if (!address || !flipped)
        return address;
    if (flipped != (YOUNG_FLIPPED | OLD_FLIPPED))
        return forward(forwarding_of(flipped == YOUNG_FLIPPED ? YOUNG : OLD, address), address);

    /* Both have begun to relocate since. A reference to a young object never has both of these bits. */
    const uintptr_t young = (reference & REMEMBERED_BITS) == REMEMBERED_BITS ? 0 : forwarding_of(YOUNG, address);

    return forward(young ? young : forwarding_of(OLD, address), address);
}

uintptr_t zgc_resolve(uintptr_t reference)
{
    if (zgc.generational)
        return resolve_generational(reference);

    /* The heap is mapped once for each colour that can be good. */
    const uintptr_t address = (reference & zgc.offset_mask) | guard_word(zgc.good_mask);

    return reference & guard_word(zgc.bad_mask) ? forward(forwarding_of(YOUNG, address), address) : address;
}
