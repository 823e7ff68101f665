/*
 * The innermost Java frame, which a signal may catch half built or half gone. Where the instructions do not say where
 * the caller is, each possible place is tried in turn, and counts only if the whole segment can be walked from it.
 */
#include "agent/walk/segment.h"
#include "agent/walk/x86_64/instructions.h"

enum {
    /* Beyond a frame's own size: room for every register that a barrier or a stub may have saved. */
    SEARCH_REACH = 4096,
    /* Arguments and locals between the sender's sp and a new interpreted frame. */
    ARGUMENT_REACH = 8192,
    /* The general registers and the flags. */
    SAVED_REGISTERS_REACH = 320,
};

struct guesses {
    struct registers frames[8];
    size_t count;
};

static void guess(struct guesses *guesses, uintptr_t pc, uintptr_t sp, uintptr_t fp)
{
    if (code_contains(pc))
        guesses->frames[guesses->count++] = (struct registers){.pc = pc, .sp = sp, .fp = fp};
}

static void guess_frame(struct guesses *guesses, struct registers frame)
{
    guess(guesses, frame.pc, frame.sp, frame.fp);
}

static enum segment_end try_each(struct walk *walk, const struct guesses *guesses, const struct callee *callee)
{
    enum segment_end end = SEGMENT_FAILED;

    for (size_t i = 0; i < guesses->count && end == SEGMENT_FAILED; i++)
        end = segment_try(walk, guesses->frames[i], callee);
    return end;
}

static enum segment_end search(struct walk *walk, struct registers from, const struct callee *callee)
{
    enum segment_end end = SEGMENT_FAILED;

    for (uintptr_t sp = from.sp + WORD; sp < from.sp + SEARCH_REACH && end == SEGMENT_FAILED; sp += WORD) {
        const struct registers caller = caller_at(sp);
        struct guesses guesses = {.count = 0};

        guess_frame(&guesses, caller);
        guess(&guesses, caller.pc, sp, from.fp);
        end = try_each(walk, &guesses, callee);
    }
    return end;
}

enum segment_end arch_walk_by_search(struct walk *walk, struct registers frame)
{
    const struct callee unknown = {0};

    return search(walk, frame, &unknown);
}

static struct registers compiled_caller(const struct blob *blob, struct registers frame, enum frame_state state)
{
    struct registers caller;

    if (state == FRAME_ABSENT)
        return caller_of_frameless(frame);
    caller = caller_at(frame.sp + (state == FRAME_PUSHED ? 2 * WORD : blob->frame_size));
    if (state == FRAME_ALLOCATED)
        caller.fp = frame.fp;
    return caller;
}

/* With `trusted`, the frame is taken to be as `state` says without a look at the caller's call. */
static enum segment_end walk_compiled_caller(struct walk *walk, const struct blob *blob, struct registers frame,
                                             enum frame_state state, bool trusted)
{
    const struct callee callee = {blob->address, nmethod_method(blob->address)};
    struct guesses guesses = {.count = 0};
    enum segment_end end = segment_try(walk, compiled_caller(blob, frame, state), trusted ? NULL : &callee);

    if (end != SEGMENT_FAILED)
        return end;
    for (enum frame_state other = FRAME_ABSENT; other <= FRAME_BUILT; other++)
        if (other != state)
            guess_frame(&guesses, compiled_caller(blob, frame, other));
    end = try_each(walk, &guesses, &callee);
    /* Intrinsics and the collectors' barriers push below the frame. */
    frame.sp += blob->frame_size;
    return end == SEGMENT_FAILED ? search(walk, frame, &callee) : end;
}

static enum segment_end walk_compiled(struct walk *walk, const struct blob *blob, struct registers frame)
{
    /* The stubs after the code are mostly those through which it calls the interpreter. */
    const enum frame_state state = frame.pc >= nmethod_stubs(blob) ? FRAME_ABSENT : frame_state_at(blob, frame.pc);
    const bool in_body = state == FRAME_BUILT && frame.pc >= blob->frame_complete;
    enum frame_result result;

    if (frame.pc >= nmethod_stubs(blob) && guard_word(frame.sp) - blob->code < blob->end - blob->code) {
        enum segment_end end = segment_try(walk, caller_of_frameless(frame), NULL);

        if (end != SEGMENT_FAILED)
            return end;
    }
    result = frames_add_running(walk->scratch, blob, in_body ? frame.pc : 0);
    if (result != FRAME_ADDED)
        return segment_refuse(walk, result);
    /* On a carrier, an old return address in the frame would be another thread's. */
    return walk_compiled_caller(walk, blob, frame, state, !walk->continuation);
}

static bool is_interpreted_frame(uintptr_t fp)
{
    struct method method;

    return method_read(frame_slot(fp, SLOT_METHOD), &method) &&
           frame_slot(fp, slot_of_bcp()) - method.code <= method.code_size;
}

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

/* A compiled frame that has pushed arguments or registers, so that `frame.sp` is below its own. */
static enum segment_end walk_pushing(struct walk *walk, const struct blob *blob, struct registers frame)
{
    const struct scratch_position before = scratch_position(walk->scratch);
    const enum frame_result result = frames_add_running(walk->scratch, blob, frame.pc);
    const enum segment_end end = result == FRAME_ADDED ? walk_compiled_caller(walk, blob, frame, FRAME_BUILT, false)
                                                       : segment_refuse(walk, result);

    if (end == SEGMENT_FAILED)
        scratch_rewind(walk->scratch, before);
    return end;
}

/* Looks up the stack, as far as `limit`, for a call straight to `callee`. */
static enum segment_end search_call(struct walk *walk, struct registers from, uintptr_t limit,
                                    const struct callee *callee)
{
    enum segment_end end = SEGMENT_FAILED;

    for (uintptr_t sp = from.sp + WORD; sp <= limit && end == SEGMENT_FAILED; sp += WORD) {
        struct registers caller = caller_at(sp);
        struct blob blob;

        if (!code_find(caller.pc, &blob) || arch_call_fit(&blob, caller.pc, callee) != CALL_FITS)
            continue;
        end = segment_try(walk, caller, callee);
        caller.fp = from.fp;
        if (end == SEGMENT_FAILED)
            end = blob.is_nmethod ? walk_pushing(walk, &blob, caller) : segment_try(walk, caller, callee);
    }
    return end;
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

static enum segment_end walk_adapter_caller(struct walk *walk, struct registers frame, const ucontext_t *context)
{
    struct guesses guesses = {.count = 0};

    if (context) {
        guess_call_in_progress(&guesses, frame, context);
        guess(&guesses, context_register(context, REG_RAX), frame.sp, frame.fp);
        guess_frame(&guesses, caller_of_frameless(frame));
    }
    if (!guesses.count)
        guess_patching(&guesses, frame);
    return try_each(walk, &guesses, NULL);
}

static enum segment_end walk_stub_caller(struct walk *walk, const struct blob *blob, struct registers frame,
                                         bool interrupted)
{
    const struct callee callee = {blob->address, 0};
    const bool has_frame_pointer = frame.fp - frame.sp < SEARCH_REACH && !is_interpreted_frame(frame.fp);
    struct guesses guesses = {.count = 0};
    enum segment_end end;

    if (blob->frame_size && frame.pc >= blob->frame_complete)
        guess_frame(&guesses, caller_at(frame.sp + blob->frame_size));
    if (interrupted)
        guess_frame(&guesses, caller_of_frameless(frame));
    guess_frame(&guesses, caller_at(frame.sp + 2 * WORD));
    end = try_each(walk, &guesses, &callee);
    /* Compiled code leaves rbp alone, so it may be an older frame's: a call found below it comes first. */
    if (end == SEGMENT_FAILED && has_frame_pointer) {
        struct registers caller = caller_by_frame_pointer(frame.fp);
        struct blob caller_blob;

        if (!code_find(caller.pc, &caller_blob) || arch_call_fit(&caller_blob, caller.pc, &callee) != CALL_FITS)
            end = search_call(walk, frame, frame.fp, &callee);
        if (end == SEGMENT_FAILED)
            end = segment_try(walk, caller, &callee);
    }
    if (end == SEGMENT_FAILED)
        end = search_call(walk, frame, frame.sp + SEARCH_REACH, &callee);
    /* The stub may just have bound its own call site to the method that it found. */
    return end == SEGMENT_FAILED ? try_each(walk, &guesses, NULL) : end;
}

static enum segment_end walk_stub(struct walk *walk, const struct blob *blob, struct registers frame,
                                  const ucontext_t *context)
{
    const enum frame_result result = frames_add_stub(walk->scratch, blob, frame.pc);

    if (result != FRAME_ADDED)
        return segment_refuse(walk, result);
    /* Outside Java code, a stub's caller is the JVM's own. */
    if (context && (!walk->java_thread || guard_u32(walk->java_thread + hotspot.thread.state) == THREAD_IN_VM))
        return SEGMENT_FAILED;
    if (symbol_starts_with((struct symbol){blob->name, UINT32_MAX}, "I2C/C2I"))
        return walk_adapter_caller(walk, frame, context);
    return walk_stub_caller(walk, blob, frame, context != NULL);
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
    end = try_each(walk, &guesses, NULL);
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
    return try_each(walk, &guesses, NULL);
}

static enum segment_end walk_interpreter(struct walk *walk, struct registers frame, const ucontext_t *context)
{
    const uintptr_t bcp = context_register(context, REG_R13);
    struct method method;
    enum segment_end end;

    if (frame.fp >= frame.sp + interpreted_fixed_size() && frame.fp < walk->stack_high &&
        method_read(frame_slot(frame.fp, SLOT_METHOD), &method) && bcp - method.code <= method.code_size) {
        enum frame_result result = frames_add_interpreted(walk->scratch, &method, bcp);

        if (result != FRAME_ADDED)
            return segment_refuse(walk, result);
        return segment_walk(walk, caller_of_interpreted(frame.fp), NULL);
    }
    end = walk_entering(walk, frame, context);
    if (end == SEGMENT_FAILED)
        end = walk_leaving(walk, frame, context);
    return end == SEGMENT_FAILED ? segment_try(walk, frame, NULL) : end;
}

enum segment_end arch_walk_interrupted(struct walk *walk, const ucontext_t *context)
{
    const struct registers frame = {context_pc(context), context_sp(context), context_fp(context), 0};
    struct blob blob;

    if (code_is_interpreter(frame.pc))
        return walk_interpreter(walk, frame, context);
    if (!code_find(frame.pc, &blob))
        return SEGMENT_FAILED;
    return blob.is_nmethod ? walk_compiled(walk, &blob, frame) : walk_stub(walk, &blob, frame, context);
}

enum segment_end arch_walk_leaf_caller(struct walk *walk, struct registers frame)
{
    struct blob blob;
    const bool in_blob = !code_is_interpreter(frame.pc) && code_find(frame.pc, &blob);
    /* A call with no debug point is a barrier's or an intrinsic's, which may have saved registers first. */
    const bool may_push = in_blob && blob.is_nmethod && nmethod_debug_point(&blob, frame.pc).pc != frame.pc;
    const enum segment_end end = may_push ? SEGMENT_FAILED : segment_try(walk, frame, NULL);

    if (end != SEGMENT_FAILED || !in_blob)
        return end;
    return blob.is_nmethod ? walk_pushing(walk, &blob, frame) : walk_stub(walk, &blob, frame, NULL);
}
