#include "agent/walk/instructions.h"

#include "agent/jvm/capabilities.h"
#include "agent/walk/segment.h"

enum {
    PUSH_RBP = 0x55,
    POP_RBP = 0x5d,
    RET = 0xc3,
    CALL = 0xe8,
    /* Three bytes each, as a little-endian number. */
    MOV_RBP_RSP = 0xe58948,
    MOV_RBP_RSP_OTHER = 0xec8b48,
    CALL_R10 = 0xd2ff41,
    /* The last byte of "48 83 xx imm8" and "48 81 xx imm32". */
    SUB_RSP = 0xec,
    ADD_RSP = 0xc4,
    /* "mov rsp, [r15 + disp32]", as a little-endian number. */
    LOAD_RSP_FROM_THREAD = 0xa78b49,
    PROLOGUE_REACH = 96,
    INTRINSIC_REACH = 1024,
    SPILL_REACH = 512,
    POLL_INSTRUCTIONS = 3,
};

static uint32_t three_bytes(uintptr_t at)
{
    return guard_u32(at) & 0xffffff;
}

/* Return: the length of the instruction at `at` if it moves rsp by `amount`, else 0. */
static uintptr_t moves_rsp(uintptr_t at, uint32_t operation, uint32_t amount)
{
    const uint32_t start = three_bytes(at);

    if (start == (operation << 16 | 0x8348) && guard_u8(at + 3) == amount)
        return 4;
    return start == (operation << 16 | 0x8148) && guard_u32(at + 3) == amount ? 7 : 0;
}

/* Either "push rbp; [mov rbp, rsp;] sub rsp, size - 16" or "sub rsp, size - 8; mov [rsp + size - 16], rbp". */
static enum frame_state prologue_state(const struct blob *blob, uintptr_t pc)
{
    for (uintptr_t at = blob->frame_complete - 4; at >= blob->code && at + PROLOGUE_REACH > blob->frame_complete;
         at--) {
        uintptr_t length = moves_rsp(at, SUB_RSP, blob->frame_size - (uint32_t)WORD);

        if (length && pc <= at + length)
            return pc <= at ? FRAME_ABSENT : FRAME_ALLOCATED;
        if (length || (moves_rsp(at, SUB_RSP, blob->frame_size - 2 * (uint32_t)WORD) && pc > at))
            return FRAME_BUILT;
        if (moves_rsp(at, SUB_RSP, blob->frame_size - 2 * (uint32_t)WORD)) {
            bool linked = three_bytes(at - 3) == MOV_RBP_RSP || three_bytes(at - 3) == MOV_RBP_RSP_OTHER;

            return pc >= (linked ? at - 3 : at) ? FRAME_PUSHED : FRAME_ABSENT;
        }
    }
    return guard_u8(pc - 1) == PUSH_RBP ? FRAME_PUSHED : FRAME_ABSENT;
}

/* Return: the length of the instruction at `at` if a safepoint poll may have it, else 0. */
static uintptr_t poll_length(uintptr_t at)
{
    switch (guard_u16(at)) {
    case 0x0585: /* JDK 8: test [rip + disp32], eax */
    case 0x870f: /* JDK 17: ja rel32 */
        return 6;
    case 0xba49: /* JDK 8: mov r10, imm64 */
        return 10;
    default:
        break;
    }
    switch (three_bytes(at)) {
    case 0x028541: /* test [r10], eax */
        return 3;
    case 0x578b4d: /* JDK 11: mov r10, [r15 + disp8] */
    case 0x673b49: /* JDK 17: cmp rsp, [r15 + disp8] */
        return 4;
    case 0x978b4d: /* the same two with disp32 */
    case 0xa73b49:
        return 7;
    default:
        return 0;
    }
}

static bool follows_release(const struct blob *blob, uintptr_t at)
{
    const uint32_t amount = blob->frame_size - 2 * (uint32_t)WORD;

    return moves_rsp(at - 4, ADD_RSP, amount) == 4 || moves_rsp(at - 7, ADD_RSP, amount) == 7;
}

/* "add rsp, size - 16; pop rbp", and then a poll and "ret", or a jump to the code that rethrows. */
static enum frame_state epilogue_state(const struct blob *blob, uintptr_t pc)
{
    uintptr_t at = pc;

    if (guard_u8(pc) == POP_RBP && follows_release(blob, pc))
        return FRAME_PUSHED;
    if (guard_u8(pc - 1) == POP_RBP && follows_release(blob, pc - 1))
        return FRAME_ABSENT;
    for (int i = 0; i < POLL_INSTRUCTIONS; i++)
        at += poll_length(at);
    return guard_u8(at) == RET ? FRAME_ABSENT : FRAME_BUILT;
}

enum frame_state frame_state_at(const struct blob *blob, uintptr_t pc)
{
    if (!blob->frame_size)
        return FRAME_ABSENT;
    return pc < blob->frame_complete ? prologue_state(blob, pc) : epilogue_state(blob, pc);
}

/* JDK 8 computes pow, exp and log on the x87, and moves each operand there through a word that it pushes. */
uintptr_t pushed_by_intrinsic(const struct blob *blob, const ucontext_t *context)
{
    const uintptr_t pc = context_pc(context);
    uintptr_t pushed = 0;

    if (!jvm_has(JVM_X87_INTRINSICS) || !context->uc_mcontext.fpregs || !context->uc_mcontext.fpregs->ftw)
        return 0;
    for (uintptr_t at = pc - INTRINSIC_REACH > blob->frame_complete ? pc - INTRINSIC_REACH : blob->frame_complete;
         at < pc; at++) {
        if (moves_rsp(at, SUB_RSP, WORD))
            pushed += WORD;
        else if (pushed && moves_rsp(at, ADD_RSP, WORD))
            pushed -= WORD;
    }
    return (context_sp(context) + pushed) % (2 * WORD) == 0 ? pushed : 0;
}

/* Return: by how much the instruction at `at` moves rsp, if it is this operation; else 0. */
static uint32_t rsp_moved(uintptr_t at, uint32_t operation)
{
    if (moves_rsp(at, operation, guard_u8(at + 3)) == 4)
        return guard_u8(at + 3);
    return moves_rsp(at, operation, guard_u32(at + 3)) ? guard_u32(at + 3) : 0;
}

/* "sub rsp, N", the saves, the call, the loads and "add rsp, N". */
uintptr_t pushed_around_call(const struct blob *blob, uintptr_t pc)
{
    uint32_t pushed = 0;

    for (uintptr_t at = pc - 1; !pushed && at >= blob->frame_complete && pc - at < SPILL_REACH; at--) {
        if (rsp_moved(at, ADD_RSP))
            return 0;
        pushed = rsp_moved(at, SUB_RSP);
    }
    for (uintptr_t at = pc; pushed && at < pc + SPILL_REACH; at++)
        if (rsp_moved(at, ADD_RSP))
            return rsp_moved(at, ADD_RSP) == pushed ? pushed : 0;
    return 0;
}

uintptr_t call_target(uintptr_t pc)
{
    if (guard_u8(pc - 5) == CALL)
        return pc + (uintptr_t)(intptr_t)guard_i32(pc - 4);
    if (three_bytes(pc - 3) == CALL_R10)
        return guard_u16(pc - 13) == 0xba49 ? guard_word(pc - 11) : 1;
    /* Through another register, or through memory. */
    for (uintptr_t length = 2; length <= 7; length++)
        if (guard_u8(pc - length) == 0xff && (guard_u8(pc - length + 1) & 0x38) == 0x10)
            return 1;
    return 0;
}

uint32_t entry_offset_in_stubs(const struct blob *stubs)
{
    uint32_t offset = 0;
    uint32_t loads = 0;

    for (uintptr_t at = stubs->code; at + 7 <= stubs->end; at++) {
        if ((guard_u32(at) & 0xffffff) != LOAD_RSP_FROM_THREAD)
            continue;
        if (loads++ && guard_u32(at + 3) != offset)
            return 0;
        offset = guard_u32(at + 3);
    }
    return loads >= 2 ? offset : 0;
}
