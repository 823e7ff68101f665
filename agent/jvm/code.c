#include "agent/jvm/code.h"

#include <string.h>

#include "agent/jvm/structs.h"

enum {
    MAX_HEAPS = 8,
    SEGMENT_FREE = 0xff,
    MAX_SEGMENT_HOPS = 4096,
    MAX_FRAME_WORDS = 1 << 15,
};

struct code_ranges code_ranges;

/* In order of address. */
static struct heap {
    uintptr_t low;
    uintptr_t reserved_high;
    uintptr_t high_field; /* the committed part grows */
    uintptr_t segment_map;
    uint32_t segment_shift;
} heaps[MAX_HEAPS];
static size_t heap_count;

static void add_heap(uintptr_t address)
{
    const uintptr_t memory = address + hotspot.heap.memory;
    const struct heap heap = {
        .low = guard_word(memory + hotspot.heap.reserved_low),
        .reserved_high = guard_word(memory + hotspot.heap.reserved_high),
        .high_field = memory + hotspot.heap.high,
        .segment_map = guard_word(address + hotspot.heap.segment_map + hotspot.heap.low),
        .segment_shift = guard_u32(address + hotspot.heap.segment_shift),
    };
    size_t place = heap_count;

    if (heap_count == MAX_HEAPS || !heap.low || !heap.segment_map || heap.segment_shift > 16)
        return;
    for (; place > 0 && heaps[place - 1].low > heap.low; place--)
        heaps[place] = heaps[place - 1];
    heaps[place] = heap;
    heap_count++;
}

static uintptr_t static_word(const char *name)
{
    const uintptr_t address = structs_address(name);

    return address ? guard_word(address) : 0;
}

const char *code_start(void)
{
    const uintptr_t list = static_word("CodeCache::_heaps");
    const uintptr_t interpreter = static_word("AbstractInterpreter::_code");

    if (!list)
        add_heap(static_word("CodeCache::_heap"));
    for (uint32_t i = 0; list && i < guard_u32(list + hotspot.array.length) && i < MAX_HEAPS; i++)
        add_heap(guard_word(guard_word(list + hotspot.array.data) + i * WORD));
    if (heap_count == 0)
        return "CodeCache::_heaps";
    code_ranges.low = heaps[0].low;
    code_ranges.high = heaps[heap_count - 1].reserved_high;
    code_ranges.interpreter_low = guard_word(interpreter + hotspot.stub_queue.buffer);
    code_ranges.interpreter_high = code_ranges.interpreter_low + guard_u32(interpreter + hotspot.stub_queue.limit);
    code_ranges.call_stub_return = static_word("StubRoutines::_call_stub_return_address");
    if (!code_contains(code_ranges.interpreter_low))
        return "AbstractInterpreter::_code";
    return code_contains(code_ranges.call_stub_return) ? NULL : "StubRoutines::_call_stub_return_address";
}

static bool is_nmethod_name(uintptr_t name)
{
    const uintptr_t start = guard_word(name);

    return memcmp(&start, "nmethod", WORD) == 0 || memcmp(&start, "native n", WORD) == 0;
}

static bool blob_read(uintptr_t address, struct blob *blob)
{
    const uint32_t frame_words = guard_u32(address + hotspot.blob.frame_size);
    /* Only the low half is read, since it has had both widths. */
    const int16_t complete = (int16_t)guard_u16(address + hotspot.blob.frame_complete);

    blob->address = address;
    blob->name = guard_word(address + hotspot.blob.name);
    blob->end = address + guard_u32(address + hotspot.blob.size);
    if (hotspot.blob.code_begin != HOTSPOT_ABSENT)
        blob->code = guard_word(address + hotspot.blob.code_begin);
    else
        blob->code = address + guard_u32(address + hotspot.blob.code_offset);
    blob->frame_complete = complete < 0 ? 0 : blob->code + (uintptr_t)complete;
    blob->frame_size = frame_words < MAX_FRAME_WORDS ? frame_words * (uint32_t)WORD : 0;
    blob->is_nmethod = blob->name && is_nmethod_name(blob->name);
    return blob_is_allocated(address) && blob->name && blob->code > address && blob->code <= blob->end;
}

/* Each byte of the segment map says how far to go back towards the start of its block. */
static uintptr_t find_start(const struct heap *heap, uintptr_t pc)
{
    size_t segment = (pc - heap->low) >> heap->segment_shift;

    if (pc >= guard_word(heap->high_field))
        return 0;
    for (int hop = 0; hop < MAX_SEGMENT_HOPS; hop++) {
        uint8_t back = guard_u8(heap->segment_map + segment);

        if (back == 0)
            return heap->low + (segment << heap->segment_shift) + hotspot.heap.block_size;
        if (back == SEGMENT_FREE || back > segment)
            break;
        segment -= back;
    }
    return 0;
}

bool code_find(uintptr_t pc, struct blob *blob)
{
    for (size_t i = 0; i < heap_count; i++) {
        if (pc >= heaps[i].low && pc < heaps[i].reserved_high) {
            uintptr_t address = find_start(&heaps[i], pc);

            return address && blob_read(address, blob) && pc >= blob->code && pc <= blob->end;
        }
    }
    return false;
}

bool code_next(struct blob *blob)
{
    const uintptr_t after = blob->address;

    for (size_t i = 0; i < heap_count; i++) {
        const struct heap *heap = &heaps[i];
        const uintptr_t high = guard_word(heap->high_field);

        for (uintptr_t at = after > heap->low ? after : heap->low; at < high; at += 1UL << heap->segment_shift) {
            uintptr_t address = find_start(heap, at);

            if (address > after && blob_read(address, blob))
                return true;
        }
    }
    return false;
}

static void count_blob(uintptr_t address, struct code_usage *usage)
{
    const uintptr_t name = guard_word(address + hotspot.blob.name);
    const uintptr_t start = guard_word(name);

    usage->blobs++;
    usage->methods += is_nmethod_name(name);
    usage->adapters += memcmp(&start, "I2C/C2I ", WORD) == 0;
}

bool code_heap_usage(size_t index, struct code_usage *usage)
{
    if (index >= heap_count)
        return false;

    const struct heap *heap = &heaps[index];

    *usage = (struct code_usage){
        .low = heap->low, .high = guard_word(heap->high_field), .reserved_high = heap->reserved_high};
    for (uintptr_t at = heap->low, size; at < usage->high; at += size) {
        const bool starts_block = guard_u8(heap->segment_map + ((at - heap->low) >> heap->segment_shift)) == 0;

        /* A block begins with its length in segments. Past the last one, or on losing the way, go segment by segment.
         */
        size = starts_block ? (uintptr_t)guard_u32(at) << heap->segment_shift : 0;
        if (!size || size > usage->high - at) {
            size = 1UL << heap->segment_shift;
        } else if (blob_is_allocated(at + hotspot.heap.block_size)) {
            usage->used += size;
            count_blob(at + hotspot.heap.block_size, usage);
        }
    }
    return true;
}
