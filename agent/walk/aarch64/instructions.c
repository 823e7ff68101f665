/*
 * A small frame is "sub sp, sp, size; stp x29, x30, [sp, size - 16]", undone by "ldp" and "add". A large one, and a
 * native method's, pushes the two registers first and pops them last.
 */
#include "agent/walk/instructions.h"

#include "agent/walk/segment.h"

enum {
    /* From the release of a frame to its ret: a check of the return address or of reserved pages, and a poll. */
    EPILOGUE_INSTRUCTIONS = 8,
    PROLOGUE_INSTRUCTIONS = 64,
};

/* sub sp, sp, with a number or a register */
static bool lowers_sp(uint32_t code)
{
    return (code & 0xff8003ffU) == 0xd10003ffU || (code & 0xffe003ffU) == 0xcb2003ffU;
}

/* add sp, with a number or a register; "mov sp, x29" is one */
static bool raises_sp(uint32_t code)
{
    return (code & 0xff80001fU) == 0x9100001fU || (code & 0xffe003ffU) == 0x8b2003ffU;
}

/* stp or ldp x29, x30, [sp, size - 16] */
static bool moves_record(const struct blob *blob, uint32_t code, bool loading)
{
    return code == (0xa9007bfdU | (uint32_t)loading << 22 | (blob->frame_size / 8 - 2) % 64 << 15);
}

static enum frame_state prologue_state(const struct blob *blob, uintptr_t pc)
{
    const uintptr_t reach = PROLOGUE_INSTRUCTIONS * INSTRUCTION;
    enum frame_state state = FRAME_ABSENT;

    for (uintptr_t at = pc - blob->code > reach ? pc - reach : blob->code; at < pc; at += INSTRUCTION) {
        const uint32_t code = guard_u32(at);

        if (code == PUSH_FRAME_RECORD)
            state = FRAME_PUSHED;
        else if (lowers_sp(code))
            state = state == FRAME_PUSHED ? FRAME_BUILT : FRAME_ALLOCATED;
        else if (moves_record(blob, code, false))
            state = FRAME_BUILT;
        if (state == FRAME_BUILT)
            break;
    }
    return state;
}

static enum frame_state epilogue_state(const struct blob *blob, uintptr_t pc)
{
    if (guard_u32(pc) == POP_FRAME_RECORD && raises_sp(guard_u32(pc - INSTRUCTION)))
        return FRAME_PUSHED;
    for (uintptr_t i = 1; i <= EPILOGUE_INSTRUCTIONS; i++) {
        const uint32_t code = guard_u32(pc - i * INSTRUCTION), before = guard_u32(pc - (i + 1) * INSTRUCTION);

        if (always_branches(code))
            break;
        if (code == POP_FRAME_RECORD ? raises_sp(before) : raises_sp(code) && moves_record(blob, before, true))
            return FRAME_ABSENT;
    }
    return FRAME_BUILT;
}

enum frame_state frame_state_at(const struct blob *blob, uintptr_t pc)
{
    if (!blob->frame_size)
        return FRAME_ABSENT;
    return pc < blob->frame_complete ? prologue_state(blob, pc) : epilogue_state(blob, pc);
}

static uintptr_t field(uint32_t code, unsigned shift, unsigned width)
{
    return code >> shift & ((1U << width) - 1);
}

/* Return: what "adrp; add" or "movz; movk; movk" just before `at` leaves in the register `number`; else 1. */
static uintptr_t loaded_address(uintptr_t at, uintptr_t number)
{
    const uint32_t first = guard_u32(at - 3 * INSTRUCTION), second = guard_u32(at - 2 * INSTRUCTION);
    const uint32_t third = guard_u32(at - INSTRUCTION);

    if ((second & 0x9f00001fU) == (0x90000000U | number) &&
        (third & 0xffc003ffU) == (0x91000000U | number << 5 | number)) {
        const intptr_t pages = (intptr_t)((field(second, 5, 19) << 2 | field(second, 29, 2)) << 43) >> 43;

        return ((at - 2 * INSTRUCTION) / 4096 + (uintptr_t)pages) * 4096 + field(third, 10, 12);
    }
    if ((first & 0xffe0001fU) == (0xd2800000U | number) && (second & 0xffe0001fU) == (0xf2a00000U | number) &&
        (third & 0xffe0001fU) == (0xf2c00000U | number))
        return field(first, 5, 16) | field(second, 5, 16) << 16 | field(third, 5, 16) << 32;
    return 1;
}

uintptr_t call_target(uintptr_t pc)
{
    const uintptr_t at = pc - INSTRUCTION;
    const uint32_t code = pc % INSTRUCTION ? 0 : guard_u32(at);

    if (is_direct_call(code)) {
        const uintptr_t target = direct_call_target(code, at);

        return guard_word(target) == TRAMPOLINE ? guard_word(target + WORD) : target;
    }
    return is_indirect_call(code) ? loaded_address(at, field(code, 5, 5)) : 0;
}

/* The search for a caller finds those that do push. */
uintptr_t pushed_by_intrinsic(const struct blob *blob, const ucontext_t *context)
{
    (void)blob, (void)context;
    return 0;
}

/*
 * After the call C1 may have "mov xN, x0" and "ldr x0, [sp, 16]", and then has "add sp, sp, N". The search for a caller
 * finds what C2 saves.
 */
uintptr_t pushed_around_call(const struct blob *blob, uintptr_t pc)
{
    pc += (guard_u32(pc) & ~0x1fU) == 0xaa0003e0U ? INSTRUCTION : 0;
    pc += guard_u32(pc) == 0xf9400be0U ? INSTRUCTION : 0;

    const uint32_t code = guard_u32(pc);

    (void)blob;
    return (code & 0xffc003ffU) == 0x910003ffU ? field(code, 10, 12) : 0;
}

/* "ldr xN, [x28, offset]; mov sp, xN", where x28 holds the thread. */
uint32_t entry_offset_in_stubs(const struct blob *stubs)
{
    uint32_t offset = 0;
    uint32_t loads = 0;

    for (uintptr_t at = stubs->code; at + 2 * INSTRUCTION <= stubs->end; at += INSTRUCTION) {
        const uint32_t load = guard_u32(at);
        const uint32_t found = (uint32_t)(field(load, 10, 12) * WORD);

        if ((load & 0xffc003e0U) != 0xf9400380U ||
            guard_u32(at + INSTRUCTION) != (0x9100001fU | field(load, 0, 5) << 5))
            continue;
        if (loads++ && found != offset)
            return 0;
        offset = found;
    }
    return loads >= 2 ? offset : 0;
}
