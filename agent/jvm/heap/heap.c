#include "agent/jvm/heap/heap.h"

#include <pthread.h>
#include <stdatomic.h>

#include "agent/base/guard/guard.h"
#include "agent/jvm/flags.h"
#include "agent/jvm/heap/zgc.h"
#include "agent/jvm/layout.h"
#include "agent/jvm/structs.h"

enum {
    MARK_FORWARDED = 3,
    CLASS_OFFSET = 8,
    ARRAY_HEADER_SHIFT = 16, /* where a layout helper has the size of an array's header */
};

enum moving {
    MOVES_IN_PAUSES,
    MOVES_BY_MARK_WORD, /* Shenandoah */
    MOVES_BY_TABLE,     /* ZGC */
};

struct encoding {
    bool narrow;
    uint32_t shift;
    uintptr_t base;
};

static struct {
    enum moving moving;
    uintptr_t pause_flag;
    uintptr_t collections;
    struct encoding objects, classes;
    uint32_t class_in_mark; /* its shift with compact headers, else 0 */
    uint32_t layout_helper; /* in a Klass */
} heap;

static bool learn_encoding(struct encoding *encoding, const char *flag, const char *base_name, const char *shift_name)
{
    const uintptr_t base = structs_address(base_name);
    const uintptr_t shift = structs_address(shift_name);

    if (!base || !shift)
        return false;
    /* A flag goes once there is no choice, as that of class pointers did in JDK 27. */
    *encoding = (struct encoding){flag_is_on(flag) || !flag_address(flag), guard_u32(shift), guard_word(base)};
    /* JDK 25 leaves the shift at -1 where it is not used. */
    return !encoding->narrow || encoding->shift < 32;
}

static bool learn_collector(uintptr_t collected_heap)
{
    if (flag_is_on("UseZGC")) {
        heap.moving = MOVES_BY_TABLE;
        return zgc_start(collected_heap);
    }
    heap.moving = flag_is_on("UseShenandoahGC") ? MOVES_BY_MARK_WORD : MOVES_IN_PAUSES;
    return true;
}

static bool learn_heap(void)
{
    const uintptr_t universe = structs_address("Universe::_collectedHeap");
    const uintptr_t collected_heap = universe ? guard_word(universe) : 0;
    const int32_t pause_flag = structs_offset("CollectedHeap::_is_stw_gc_active|CollectedHeap::_is_gc_active");
    const int32_t collections = structs_offset("CollectedHeap::_total_collections");

    if (!collected_heap || pause_flag < 0 || collections < 0)
        return false;
    heap.pause_flag = collected_heap + (uintptr_t)pause_flag;
    heap.collections = collected_heap + (uintptr_t)collections;
    heap.layout_helper = (uint32_t)structs_offset("Klass::_layout_helper");
    if (flag_is_on("UseCompactObjectHeaders"))
        heap.class_in_mark = (uint32_t)structs_constant("markWord::klass_shift", 64);
    return heap.class_in_mark < 64 &&
           learn_encoding(&heap.objects, "UseCompressedOops",
                          "CompressedOops::_base|CompressedOops::_narrow_oop._base|Universe::_narrow_oop._base",
                          "CompressedOops::_shift|CompressedOops::_narrow_oop._shift|Universe::_narrow_oop._shift") &&
           learn_encoding(&heap.classes, "UseCompressedClassPointers",
                          "CompressedKlassPointers::_base|CompressedKlassPointers::_narrow_klass._base|"
                          "Universe::_narrow_klass._base",
                          "CompressedKlassPointers::_shift|CompressedKlassPointers::_narrow_klass._shift|"
                          "Universe::_narrow_klass._shift") &&
           learn_collector(collected_heap);
}

static bool is_readable;

static void learn_once(void)
{
    is_readable = learn_heap();
}

bool heap_start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    (void)pthread_once(&once, learn_once);
    return is_readable;
}

bool heap_moves_in_pauses(void)
{
    return heap.moving == MOVES_IN_PAUSES;
}

/*
 * A pause sets the flag, counts itself, moves objects and clears the flag. The fences keep the reads of objects between
 * these two functions, and each reads the count on its outer side, so that no pause fits in unseen.
 */
bool heap_begin(uint32_t *collections)
{
    bool paused;

    *collections = guard_u32(heap.collections);
    atomic_thread_fence(memory_order_acquire);
    paused = guard_u8(heap.pause_flag);
    atomic_thread_fence(memory_order_acquire);
    return !paused;
}

bool heap_unmoved(uint32_t collections)
{
    bool paused;

    atomic_thread_fence(memory_order_acquire);
    paused = guard_u8(heap.pause_flag);
    atomic_thread_fence(memory_order_acquire);
    return !paused && guard_u32(heap.collections) == collections;
}

static uintptr_t decode(const struct encoding *encoding, uintptr_t narrow)
{
    return narrow ? encoding->base + (narrow << encoding->shift) : 0;
}

static uintptr_t resolve(uintptr_t reference)
{
    uintptr_t mark;

    if (!reference || heap.moving == MOVES_IN_PAUSES)
        return reference;
    if (heap.moving == MOVES_BY_TABLE)
        return zgc_resolve(reference);
    mark = guard_word(reference);
    return (mark & MARK_FORWARDED) == MARK_FORWARDED && mark != MARK_FORWARDED ? mark - MARK_FORWARDED : reference;
}

uintptr_t heap_handle(uintptr_t address)
{
    const uintptr_t slot = guard_word(address);

    return slot ? resolve(guard_word(slot)) : 0;
}

uintptr_t heap_field(uintptr_t object, uint32_t offset)
{
    if (!object)
        return 0;
    return resolve(heap.objects.narrow ? decode(&heap.objects, guard_u32(object + offset))
                                       : guard_word(object + offset));
}

/*
 * A pause that has copied an object leaves its fields behind, but a compact header then holds the copy's address. A
 * full collection sets the same bits and keeps the class, which makes an address that cannot be read.
 */
static uintptr_t compact_header(uintptr_t object)
{
    const uintptr_t mark = guard_word(object);
    const uintptr_t copied = (mark & MARK_FORWARDED) == MARK_FORWARDED ? guard_word(mark - MARK_FORWARDED) : 0;

    return copied ? copied : mark;
}

/* From JDK 9 on, the low bits tag the address of the reference's slot. */
bool heap_weak_is_cleared(uintptr_t reference)
{
    return !guard_word(reference & -WORD);
}

uintptr_t heap_class_in_place(uintptr_t object)
{
    if (!object)
        return 0;
    if (heap.class_in_mark)
        return decode(&heap.classes, guard_word(object) >> heap.class_in_mark);
    return heap.classes.narrow ? decode(&heap.classes, guard_u32(object + CLASS_OFFSET))
                               : guard_word(object + CLASS_OFFSET);
}

uintptr_t heap_class(uintptr_t object)
{
    if (object && heap.class_in_mark)
        return decode(&heap.classes, compact_header(object) >> heap.class_in_mark);
    return heap_class_in_place(object);
}

uint32_t heap_array_length(uintptr_t array)
{
    const uintptr_t class_size = heap.class_in_mark ? 0 : heap.classes.narrow ? sizeof(uint32_t) : WORD;

    return array ? guard_u32(array + CLASS_OFFSET + class_size) : 0;
}

uintptr_t heap_array_start(uintptr_t array)
{
    return array ? array + (uint8_t)(guard_u32(heap_class(array) + heap.layout_helper) >> ARRAY_HEADER_SHIFT) : 0;
}

uintptr_t heap_array_element(uintptr_t array, uint32_t index)
{
    return heap_field(heap_array_start(array), index * heap_reference_size());
}

uint32_t heap_reference_size(void)
{
    return (uint32_t)(heap.objects.narrow ? sizeof(uint32_t) : WORD);
}

uint32_t heap_first_reference(void)
{
    if (heap.class_in_mark)
        return CLASS_OFFSET;
    return CLASS_OFFSET + (heap.classes.narrow && heap.objects.narrow ? sizeof(uint32_t) : WORD);
}
