#include "agent/sources/code/references.h"

#include <string.h>

#include "agent/base/guard/aarch64/opcodes.h"
#include "agent/base/guard/guard.h"

const enum ring_processor this_processor = RING_PROCESSOR_AARCH64;
const uintptr_t usual_entry_alignment = 64;

static uint32_t code_at(const uint8_t *bytes, size_t size, size_t index)
{
    uint32_t code = 0;

    if (size >= (index + 1) * INSTRUCTION)
        memcpy(&code, bytes + index * INSTRUCTION, sizeof(code));
    return code;
}

/* HotSpot makes an address with "movz; movk, lsl 16; movk, lsl 32" or with "adrp; add". Return: how many that took. */
static size_t address_made(const uint8_t *bytes, size_t size, uintptr_t pc, uintptr_t *address)
{
    const uint32_t first = code_at(bytes, size, 0), second = code_at(bytes, size, 1), third = code_at(bytes, size, 2);
    const uint32_t reg = first & 31;

    if ((first & 0xffe00000U) == 0xd2800000U && (second & 0xffe0001fU) == (0xf2a00000U | reg) &&
        (third & 0xffe0001fU) == (0xf2c00000U | reg)) {
        *address = (first >> 5 & 0xffff) | (second >> 5 & 0xffff) << 16 | (uintptr_t)(third >> 5 & 0xffff) << 32;
        return 3;
    }
    if ((first & 0x9f000000U) == 0x90000000U && (second & 0xffc003ffU) == (0x91000000U | reg << 5 | reg)) {
        const intptr_t pages = (intptr_t)((int32_t)(first << 8) >> 13) * 4 + (first >> 29 & 3);

        *address = (pc & ~(uintptr_t)0xfff) + (uintptr_t)pages * 4096 + (second >> 10 & 0xfff);
        return 2;
    }
    return 0;
}

struct reference reference_at(const uint8_t *bytes, size_t size, uintptr_t pc)
{
    const uint32_t code = pc % INSTRUCTION ? 0 : code_at(bytes, size, 0);
    struct reference reference = {0};

    if (always_branches(code) && !is_indirect_call(code) && !is_indirect_jump(code)) {
        reference.target = direct_call_target(code, pc);
        if (guard_word(reference.target) == TRAMPOLINE)
            reference.target = guard_word(reference.target + 2 * INSTRUCTION);
        return reference;
    }

    const size_t count = code ? address_made(bytes, size, pc, &reference.target) : 0;
    const uint32_t next = code_at(bytes, size, count);
    const bool goes_there = (is_indirect_call(next) || is_indirect_jump(next)) && (next >> 5 & 31) == (code & 31);

    if (count)
        reference.later = (uint32_t)((goes_there ? count : count - 1) * INSTRUCTION);
    return reference;
}
