/* Calls into and out of the interpreter on x86-64. */
#include "agent/walk/top.h"

enum {
    /* The general registers and the flags. */
    SAVED_REGISTERS_REACH = 320,
};

/* While a call to or from the interpreter is under way, r13 holds the sender's sp. */
static bool is_sender_sp(uintptr_t value, uintptr_t sp)
{
    return value >= sp && value - sp < ARGUMENT_REACH && value % WORD == 0;
}

/* Adapters and the interpreter's entry move the return address, and keep it in rax meanwhile. */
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

enum segment_end arch_walk_adapter_caller(struct walk *walk, struct registers frame, const ucontext_t *context)
{
    struct guesses guesses = {.count = 0};

    if (context) {
        guess_call_in_progress(&guesses, frame, context);
        guess(&guesses, context_register(context, REG_RAX), frame.sp, frame.fp);
        guess_frame(&guesses, caller_of_frameless(frame));
    }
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
