/*
 * Calls into and out of the interpreter on arm64. Compiled code may leave both fp and the bytecode pointer as an older
 * interpreted frame had them, so an entry or an exit must be told from the instructions, before fp is believed.
 */
#include "agent/jvm/capabilities.h"
#include "agent/walk/top.h"

#define RESTORE_LINK 0xaa1303feU /* mov x30, x19 */

enum {
    REGISTER_METHOD = 12,
    REGISTER_FIRST_PRESERVED = 19,
    REGISTER_EXPRESSION_SP = 20,
    REGISTER_BCP = 22,
    STACK_ALIGNMENT = 16,
    ENTRY_INSTRUCTIONS = 192,
    EXIT_INSTRUCTIONS = 6,
    ADAPTER_INSTRUCTIONS = 512,
    /* In words, beyond a method's max_stack: room for a monitor, an appendix and alignment. */
    SPARE_SLOTS = 6,
};

/* It holds the sender's sp while a call is under way. */
static int sender_register(void)
{
    return jvm_has(JVM_SENDER_SP_IN_X19) ? 19 : 13;
}

/* add x29, sp, #offset */
static bool sets_fp(uint32_t code)
{
    return (code & 0xffc003ffU) == 0x910003fdU;
}

static struct registers caller_with_sp(struct registers frame, uintptr_t sp)
{
    frame.sp = sp;
    return caller_of_frameless(frame);
}

enum segment_end arch_walk_adapter_caller(struct walk *walk, const struct blob *adapters, struct registers frame,
                                          const ucontext_t *context)
{
    const uint32_t save_sender_sp = 0x910003e0U | (uint32_t)sender_register();
    struct registers caller = context ? caller_of_frameless(frame) : caller_by_frame_pointer(frame.fp);

    /* An adapter to the interpreter may push a frame to have its call site patched, and then lowers sp. */
    for (uintptr_t i = 1; context && i <= ADAPTER_INSTRUCTIONS && frame.pc - i * INSTRUCTION >= adapters->code; i++) {
        const uint32_t code = guard_u32(frame.pc - i * INSTRUCTION);

        if (code == save_sender_sp)
            caller.sp = context_register(context, sender_register());
        else if (code == PUSH_FRAME_RECORD)
            caller = i == 1 ? caller_at(frame.sp + 2 * WORD) : caller_by_frame_pointer(frame.fp);
        else if (code != POP_FRAME_RECORD && !is_indirect_jump(code))
            continue;
        break;
    }
    return segment_try(walk, caller, NULL);
}

/* Whether `method` is being entered and its frame does not yet name the sender. Moves fp back to the caller's. */
static bool is_entering(struct registers *frame, uintptr_t method)
{
    const uintptr_t entry = guard_word(method + hotspot.method.interpreter_entry);

    if (frame->pc - entry >= ENTRY_INSTRUCTIONS * INSTRUCTION)
        return false;
    for (uintptr_t at = entry; at + INSTRUCTION < frame->pc; at += INSTRUCTION)
        if (sets_fp(guard_u32(at)))
            return false;
    if (frame->pc > entry && sets_fp(guard_u32(frame->pc - INSTRUCTION)))
        frame->fp = guard_word(frame->fp);
    return true;
}

static enum segment_end walk_entering(struct walk *walk, struct registers frame, const ucontext_t *context)
{
    const uintptr_t entered = context_register(context, REGISTER_METHOD);
    const struct scratch_position before = scratch_position(walk->scratch);
    struct method method;
    enum segment_end end;

    if (!method_read(entered, &method) || !is_entering(&frame, entered))
        return SEGMENT_FAILED;
    (void)frames_add_interpreted(walk->scratch, &method, 0);
    end = segment_walk(walk, caller_with_sp(frame, context_register(context, sender_register())), NULL);
    if (end == SEGMENT_FAILED)
        scratch_rewind(walk->scratch, before);
    return end;
}

/* A method is dropping its frame, which a signal may have overwritten. A register has the sender's sp. */
static enum segment_end walk_leaving(struct walk *walk, struct registers frame, const ucontext_t *context)
{
    const uintptr_t sender_sp = context_register(context, REGISTER_EXPRESSION_SP) & -(uintptr_t)STACK_ALIGNMENT;

    if (guard_u32(frame.pc) == POP_FRAME_RECORD) {
        struct registers caller = caller_at(frame.sp + 2 * WORD);

        caller.sp = sender_sp;
        return segment_try(walk, caller, NULL);
    }
    for (uintptr_t i = 1; i <= EXIT_INSTRUCTIONS; i++) {
        const uint32_t code = guard_u32(frame.pc - i * INSTRUCTION);

        if (code == POP_FRAME_RECORD)
            return segment_try(walk, caller_with_sp(frame, sender_sp), NULL);
        if (always_branches(code))
            break;
    }
    return SEGMENT_FAILED;
}

enum segment_end arch_walk_interpreter(struct walk *walk, struct registers frame, const ucontext_t *context)
{
    enum segment_end end = walk_entering(walk, frame, context);

    if (end == SEGMENT_FAILED)
        end = walk_leaving(walk, frame, context);
    if (end != SEGMENT_FAILED || top_walk_bytecode(walk, frame, context_register(context, REGISTER_BCP), &end))
        return end;
    return segment_try(walk, frame, NULL);
}

/* Whether sp is the interpreted frame's own, so that no compiled frame lies between. */
static bool is_innermost(struct registers frame)
{
    const uintptr_t const_method = guard_word(frame_slot(frame.fp, SLOT_METHOD) + hotspot.method.const_method);
    const uintptr_t slots = guard_u16(const_method + hotspot.const_method.max_stack) + (uintptr_t)SPARE_SLOTS;
    const uintptr_t saved = frame_slot(frame.fp, slot_of_bcp() + 1);
    /* Where the monitors end: an address, or in later releases a negative count of words. */
    const uintptr_t top = (intptr_t)saved < 0 ? frame.fp + saved * WORD : saved;

    return top - frame.sp <= slots * WORD;
}

/* Such code throws an exception on, or stands in for a method of Math. It shows where it kept the link register. */
bool arch_called_without_frame(struct registers frame, struct registers *caller)
{
    uintptr_t sp = frame.sp;

    *caller = (struct registers){.fp = frame.fp};
    for (uintptr_t i = 0; i < EXIT_INSTRUCTIONS; i++) {
        const uint32_t code = guard_u32(frame.pc + i * INSTRUCTION);
        const uint32_t first = code & 31, second = code >> 10 & 31;

        if (code == RESTORE_LINK)
            return true;
        if (i == 0 && is_indirect_jump(code) && (code >> 5 & 31) >= REGISTER_FIRST_PRESERVED)
            return !is_innermost(frame);
        if (code == POP_FRAME_RECORD || always_branches(code))
            break;
        /* ldp first, second, [sp], #16 */
        if ((code & 0xffff83e0U) != 0xa8c103e0U)
            continue;
        sp += 2 * WORD;
        if (first == REGISTER_LINK || second == REGISTER_LINK) {
            caller->pc = plain_return_address(guard_word(sp - (first == REGISTER_LINK ? 2 * WORD : WORD)));
            caller->sp = sp;
            return true;
        }
    }
    return false;
}
