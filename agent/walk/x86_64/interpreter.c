/* Calls into and out of the interpreter on x86-64. */
#include "agent/walk/top.h"

enum {
    /* The general registers and the flags. */
    SAVED_REGISTERS_REACH = 320,
    PUSH_RAX = 0x50,
};

/* Four bytes of instructions each, as a little-endian number. */
#define POP_RAX_MOV_R13_RSP 0xec8b4c58U
#define LEA_R13_RSP 0x246c8d4cU
#define STORE_RAX_AT_RSP 0x24048948U
#define ALIGN_RSP 0xf0e48348U

/* While a call to or from the interpreter is under way, r13 holds the sender's sp. */
static bool is_sender_sp(uintptr_t value, uintptr_t sp)
{
    return value >= sp && value - sp < ARGUMENT_REACH && value % WORD == 0;
}

/* The interpreter's entry moves the return address, and keeps it in rax meanwhile. */
static void guess_call_in_progress(struct guesses *guesses, struct registers frame, const ucontext_t *context)
{
    const uintptr_t sender_sp = context_register(context, REG_R13);

    if (is_sender_sp(sender_sp, frame.sp)) {
        guess(guesses, guard_word(frame.sp), sender_sp, frame.fp);
        guess(guesses, context_register(context, REG_RAX), sender_sp, frame.fp);
    }
}

/* To have its call site patched, an adapter saves all registers, r13 among them, which points at the return address. */
static void guess_patching(struct guesses *guesses, struct registers frame)
{
    for (uintptr_t slot = frame.sp; slot < frame.sp + SEARCH_REACH; slot += WORD) {
        const uintptr_t saved = guard_word(slot);

        if (saved - slot - WORD < SAVED_REGISTERS_REACH && code_contains(guard_word(saved))) {
            guess(guesses, guard_word(saved), saved + WORD, frame.fp);
            return;
        }
    }
}

/* The adapter to the interpreter comes last in its blob. Until it sets r13, that may hold an earlier call's sp. */
static bool has_set_sender_sp(const struct blob *adapters, uintptr_t pc)
{
    for (uintptr_t at = pc - sizeof(uint32_t); at >= adapters->code && pc - at < ARGUMENT_REACH; at--)
        if (guard_u32(at) == POP_RAX_MOV_R13_RSP || guard_u32(at) == LEA_R13_RSP)
            return true;
    return false;
}

/* Adapters move the return address too. Outside those few instructions, rax may hold an old one. */
static void guess_adapting(struct guesses *guesses, const struct blob *adapters, struct registers frame,
                           const ucontext_t *context)
{
    const uintptr_t rax = context_register(context, REG_RAX);
    const uintptr_t sender_sp = context_register(context, REG_R13);

    if (guard_u32(frame.pc - 1) == POP_RAX_MOV_R13_RSP) {
        guess(guesses, rax, frame.sp, frame.fp);
    } else if (has_set_sender_sp(adapters, frame.pc)) {
        const bool is_in_rax =
            frame.sp == sender_sp || guard_u8(frame.pc) == PUSH_RAX || guard_u32(frame.pc) == STORE_RAX_AT_RSP;

        if (is_sender_sp(sender_sp, frame.sp))
            guess(guesses, is_in_rax ? rax : guard_word(frame.sp), sender_sp, frame.fp);
    } else {
        /* These are the callers of the adapter to compiled code, and fp alone finds their frames. */
        const bool may_be_in_rax = code_is_interpreter(rax) || rax == code_ranges.call_stub_return;

        /* Once that adapter has made room for arguments, rsp may point at an earlier call's return address. */
        if (!may_be_in_rax || guard_u32(frame.pc) != ALIGN_RSP)
            guess_frame(guesses, caller_of_frameless(frame));
        if (may_be_in_rax)
            guess(guesses, rax, frame.sp, frame.fp);
    }
}

enum segment_end arch_walk_adapter_caller(struct walk *walk, const struct blob *adapters, struct registers frame,
                                          const ucontext_t *context)
{
    struct guesses guesses = {.count = 0};

    if (context)
        guess_adapting(&guesses, adapters, frame, context);
    if (!guesses.count)
        guess_patching(&guesses, frame);
    return guesses_try(walk, &guesses, NULL);
}

/* A method is being entered: rbx holds it, and its frame is not yet whole. */
static enum segment_end walk_entering(struct walk *walk, struct registers frame, const ucontext_t *context)
{
    const uintptr_t built = frame.fp - frame.sp;
    const struct scratch_position before = scratch_position(walk->scratch);
    struct guesses guesses = {.count = 0};
    uintptr_t entered = context_register(context, REG_RBX);
    struct method method;
    enum segment_end end;

    if (built < interpreted_fixed_size()) {
        struct registers caller = caller_of_interpreted(frame.fp);

        if (built < SLOT_SENDER_SP * WORD)
            caller.sp = context_register(context, REG_R13);
        if (built >= SLOT_METHOD * WORD)
            entered = frame_slot(frame.fp, SLOT_METHOD);
        guess_frame(&guesses, caller);
    }
    guess_call_in_progress(&guesses, frame, context);
    if (guesses.count && method_read(entered, &method))
        (void)frames_add_interpreted(walk->scratch, &method, 0);
    end = guesses_try(walk, &guesses, NULL);
    if (end == SEGMENT_FAILED)
        scratch_rewind(walk->scratch, before);
    return end;
}

/* A method has dropped its frame and is about to return: rbx holds the sender's sp. */
static enum segment_end walk_leaving(struct walk *walk, struct registers frame, const ucontext_t *context)
{
    const uintptr_t sender_sp = context_register(context, REG_RBX);
    struct guesses guesses = {.count = 0};

    if (is_sender_sp(sender_sp, frame.sp)) {
        guess(&guesses, context_register(context, REG_R13), sender_sp, frame.fp);
        guess(&guesses, guard_word(frame.sp), sender_sp, frame.fp);
    }
    return guesses_try(walk, &guesses, NULL);
}

enum segment_end arch_walk_interpreter(struct walk *walk, struct registers frame, const ucontext_t *context)
{
    enum segment_end end;

    if (top_walk_bytecode(walk, frame, context_register(context, REG_R13), &end))
        return end;
    end = walk_entering(walk, frame, context);
    if (end == SEGMENT_FAILED)
        end = walk_leaving(walk, frame, context);
    return end == SEGMENT_FAILED ? segment_try(walk, frame, NULL) : end;
}

/* A return address is always on the stack here, where the guesses find it. */
bool arch_called_without_frame(struct registers frame, struct registers *caller)
{
    (void)frame, (void)caller;
    return false;
}
