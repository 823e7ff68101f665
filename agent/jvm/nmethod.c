#include "agent/jvm/nmethod.h"

#include "agent/jvm/stream.h"

enum {
    LEVEL_OPTIMIZED = 4,
};

static uintptr_t offset_field(const struct blob *blob, uint32_t field)
{
    return guard_u32(blob->address + field);
}

/* What the offsets of debug information count from: the blob, until JDK 23 moved it out. */
static uintptr_t debug_base(const struct blob *blob)
{
    const uint32_t field = hotspot.nmethod.immutable_data;

    return field == HOTSPOT_ABSENT ? blob->address : guard_word(blob->address + field);
}

static uintptr_t scopes_start(const struct blob *blob)
{
    if (hotspot.nmethod.scopes_begin != HOTSPOT_ABSENT)
        return guard_word(blob->address + hotspot.nmethod.scopes_begin);
    return debug_base(blob) + offset_field(blob, hotspot.nmethod.scopes_offset);
}

static uintptr_t metadata_start(const struct blob *blob)
{
    if (hotspot.nmethod.metadata == HOTSPOT_ABSENT)
        return guard_word(blob->address + hotspot.blob.mutable_data) + offset_field(blob, hotspot.blob.relocation_size);
    if (hotspot.nmethod.immutable_data == HOTSPOT_ABSENT)
        return blob->address + offset_field(blob, hotspot.nmethod.metadata);
    return blob->address + offset_field(blob, hotspot.blob.data_offset) +
           guard_u16(blob->address + hotspot.nmethod.metadata);
}

bool nmethod_is_optimized(const struct blob *blob)
{
    return guard_u8(blob->address + hotspot.nmethod.level) == LEVEL_OPTIMIZED;
}

uintptr_t nmethod_stubs(const struct blob *blob)
{
    return blob->address + offset_field(blob, hotspot.nmethod.stubs);
}

struct debug_point nmethod_debug_point(const struct blob *blob, uintptr_t pc)
{
    const uintptr_t start = offset_field(blob, hotspot.nmethod.pcs);
    const uintptr_t end = offset_field(blob, hotspot.nmethod.pcs_end);
    const uintptr_t table = debug_base(blob) + start;
    const size_t count = end > start ? (end - start) / hotspot.pc_desc.size : 0;
    const int64_t wanted = (int64_t)(pc - blob->code);
    size_t low = 0;
    size_t high = count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (guard_i32(table + middle * hotspot.pc_desc.size + hotspot.pc_desc.pc) < wanted)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == count)
        return (struct debug_point){0};

    const uintptr_t entry = table + low * hotspot.pc_desc.size;

    return (struct debug_point){blob->code + guard_u32(entry + hotspot.pc_desc.pc),
                                guard_u32(entry + hotspot.pc_desc.scope)};
}

uint32_t nmethod_scopes(const struct blob *blob, struct debug_point point, struct scope *scopes, uint32_t room)
{
    const uintptr_t method = nmethod_method(blob->address);
    uint32_t next = point.scope;
    uint32_t count = 0;

    if (next == 0) {
        scopes[0] = (struct scope){method, -1};
        return 1;
    }

    const uintptr_t start = scopes_start(blob);
    const uintptr_t metadata = metadata_start(blob);

    for (; next != 0 && count < room; count++) {
        uintptr_t position = start + next;

        next = stream_unsigned(&position);
        scopes[count].method = guard_word(metadata + (stream_unsigned(&position) - 1) * WORD);
        scopes[count].bci = (int32_t)(stream_unsigned(&position) - 1);
    }
    return next == 0 && scopes[count - 1].method == method ? count : 0;
}

static bool is_handler(const struct blob *blob, uint32_t field, uintptr_t pc)
{
    if (field == HOTSPOT_ABSENT)
        return false;
    /* The releases that keep a pointer to the scopes keep pointers to the handlers too. */
    if (hotspot.nmethod.scopes_begin != HOTSPOT_ABSENT)
        return pc == guard_word(blob->address + field);
    return pc == blob->address + offset_field(blob, field);
}

uintptr_t nmethod_original_pc(const struct blob *blob, uintptr_t pc, uintptr_t sp)
{
    if (!is_handler(blob, hotspot.nmethod.deopt, pc) && !is_handler(blob, hotspot.nmethod.deopt_handle, pc))
        return pc;
    return guard_word(sp + (uintptr_t)(intptr_t)guard_i32(blob->address + hotspot.nmethod.original_pc));
}
