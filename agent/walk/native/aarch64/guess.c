#include <ucontext.h>

#include "agent/base/guard/aarch64/opcodes.h"
#include "agent/walk/native/frame.h"

#define SIGRETURN 0xd4000001d2801168ULL /* mov x8, #139; svc #0 */

enum {
    WORD = sizeof(uintptr_t),
    NEAR = 1024,     /* how far from its start a function without a frame is taken to reach */
    FAR = 64 * 1024, /* no two places in one function are taken to be further apart */
};

#define SAVED_AT(name) (sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.name))

static const struct unwind_rule by_link = {.kind = UNWIND_CALL, .cfa_base = UNWIND_SP};

static const struct unwind_rule by_frame_pointer = {.kind = UNWIND_CALL,
                                                    .cfa_base = UNWIND_FP,
                                                    .cfa_offset = 2 * WORD,
                                                    .pc_base = UNWIND_FP,
                                                    .pc_offset = WORD,
                                                    .fp_base = UNWIND_FP};

/* A handler returns to its trampoline with sp at the siginfo, which the interrupted context follows. */
static const struct unwind_rule out_of_signal = {.kind = UNWIND_SIGNAL,
                                                 .cfa_base = UNWIND_SP,
                                                 .cfa_offset = SAVED_AT(sp),
                                                 .cfa_is_saved = true,
                                                 .pc_base = UNWIND_SP,
                                                 .pc_offset = SAVED_AT(pc),
                                                 .fp_base = UNWIND_SP,
                                                 .fp_offset = SAVED_AT(regs[REGISTER_FP])};

/* Return: the instruction before a supposed return address. What cannot be one is not read, as faults are slow. */
static uint32_t code_before(uintptr_t address)
{
    const uintptr_t lowest_code = 0x10000, highest_code = 1ULL << 48;

    if (address < lowest_code || address >= highest_code || address % INSTRUCTION)
        return 0;
    return guard_u32(address - INSTRUCTION);
}

/* Once a function has made a call, the link register points into that function itself. */
static bool link_leads_out(const struct registers *registers, uint32_t call)
{
    const uintptr_t target = direct_call_target(call, registers->link - INSTRUCTION);

    if (registers->link - registers->pc + FAR > 2UL * FAR)
        return true;
    return is_direct_call(call) && registers->pc - target < NEAR && registers->link - target > NEAR;
}

struct unwind_rule frame_at_entry(void)
{
    return by_link;
}

struct unwind_rule frame_guess(struct native_walk *walk, const struct registers *registers, bool has_table)
{
    const uint32_t call = code_before(registers->link);
    uintptr_t recorded = 0;

    if (!walk->sp_is_low && guard_word(registers->pc) == SIGRETURN)
        return out_of_signal;
    if (registers->fp >= registers->sp && frame_load(walk, registers->fp + WORD, &recorded))
        recorded = plain_return_address(recorded);
    if (is_call(call) && recorded != registers->link && link_leads_out(registers, call)) {
        /* What a table leaves out, such as the PLT, has no frame. Any other leaf may have one. */
        walk->sp_is_low = !has_table;
        return by_link;
    }
    /* Compilers put the frame record at the bottom of a frame, so it does not say where the frame ends. */
    walk->sp_is_low = true;
    if (is_call(code_before(recorded)))
        return by_frame_pointer;
    return (struct unwind_rule){0};
}
