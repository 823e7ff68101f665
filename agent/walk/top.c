/*
 * The innermost Java frame, which a signal may catch half built or half gone. Where the instructions do not say where
 * the caller is, each possible place is tried in turn, and counts only if the whole segment can be walked from it.
 */
#include "agent/walk/top.h"

#include "agent/walk/instructions.h"

enum {
    UNWINDING_SLOTS = 2, /* the return address, and a word that aligns the stack */
};

enum segment_end guesses_try(struct walk *walk, const struct guesses *guesses, const struct callee *callee)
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
        end = guesses_try(walk, &guesses, callee);
    }
    return end;
}

enum segment_end top_walk_by_search(struct walk *walk, struct registers frame)
{
    const struct callee unknown = {0};
    struct guesses guesses = {.count = 0};
    enum segment_end end;

    walk->searching = true;
    /* Stubs that unwind an exception stand where the dropped frame was, so their return address fits no call of theirs.
     */
    for (uintptr_t slot = 0; slot < UNWINDING_SLOTS; slot++)
        guess(&guesses, guard_word(frame.sp + slot * WORD), frame.sp + (slot + 1) * WORD, frame.fp);
    end = code_contains(frame.pc) ? guesses_try(walk, &guesses, NULL) : SEGMENT_FAILED;
    if (end == SEGMENT_FAILED)
        end = search(walk, frame, &unknown);
    walk->searching = false;
    return end;
}

static struct registers compiled_caller(const struct blob *blob, struct registers frame, enum frame_state state)
{
    struct registers caller;

    if (state == FRAME_ABSENT)
        return caller_of_frameless(frame);
    caller = caller_at(frame.sp + (state == FRAME_PUSHED ? 2 * WORD : blob->frame_size));
    if (state == FRAME_ALLOCATED) {
        caller.fp = frame.fp;
        caller.pc = frame.link ? frame.link : caller.pc;
    }
    return caller;
}

/* With `trusted`, the frame is taken to be as `state` says without a look at the caller's call. */
static enum segment_end walk_compiled_caller(struct walk *walk, const struct blob *blob, struct registers frame,
                                             enum frame_state state, bool trusted)
{
    const struct callee callee = {.blob = blob->address, .method = nmethod_method(blob->address)};
    struct guesses guesses = {.count = 0};
    enum segment_end end = segment_try(walk, compiled_caller(blob, frame, state), trusted ? NULL : &callee);

    if (end != SEGMENT_FAILED)
        return end;
    for (enum frame_state other = FRAME_ABSENT; other <= FRAME_BUILT; other++)
        if (other != state)
            guess_frame(&guesses, compiled_caller(blob, frame, other));
    end = guesses_try(walk, &guesses, &callee);
    /* Intrinsics and the collectors' barriers push below the frame. */
    frame.sp += blob->frame_size;
    return end == SEGMENT_FAILED ? search(walk, frame, &callee) : end;
}

static enum segment_end walk_compiled(struct walk *walk, const struct blob *blob, struct registers frame,
                                      const ucontext_t *context)
{
    /* The stubs after the code are mostly those through which it calls the interpreter. */
    const enum frame_state state = frame.pc >= nmethod_stubs(blob) ? FRAME_ABSENT : frame_state_at(blob, frame.pc);
    const bool in_body = state == FRAME_BUILT && frame.pc >= blob->frame_complete;
    enum frame_result result;

    if (frame.pc >= nmethod_stubs(blob) && caller_of_frameless(frame).pc - blob->code < blob->end - blob->code) {
        enum segment_end end = segment_try(walk, caller_of_frameless(frame), NULL);

        if (end != SEGMENT_FAILED)
            return end;
    }
    result = frames_add_running(walk->scratch, blob, in_body ? frame.pc : 0);
    if (result != FRAME_ADDED)
        return segment_refuse(walk, result);
    /* A search upwards could stop short, at what an earlier call left in the frame. */
    if (in_body)
        frame.sp += pushed_by_intrinsic(blob, context);
    /* On a carrier, an old return address in the frame would be another thread's. */
    return walk_compiled_caller(walk, blob, frame, state, !walk->continuation);
}

static bool is_interpreted_frame(uintptr_t fp)
{
    struct method method;

    return method_read(frame_slot(fp, SLOT_METHOD), &method) &&
           frame_slot(fp, slot_of_bcp()) - method.code <= method.code_size;
}

/* A compiled frame that has pushed arguments or registers, so that `frame.sp` is below its own. */
static enum segment_end walk_pushing(struct walk *walk, const struct blob *blob, struct registers frame)
{
    const struct scratch_position before = scratch_position(walk->scratch);
    const enum frame_result result = frames_add_running(walk->scratch, blob, frame.pc);

    /* Short of the caller, the frame may hold a return address that an earlier call left there. */
    frame.sp += pushed_around_call(blob, frame.pc);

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

        if (!code_find(caller.pc, &blob) || segment_call_fit(&blob, caller.pc, callee) != CALL_FITS)
            continue;
        end = segment_try(walk, segment_above_arguments(caller), callee);
        caller.fp = from.fp;
        if (end == SEGMENT_FAILED)
            end = blob.is_nmethod ? walk_pushing(walk, &blob, caller) : segment_try(walk, caller, callee);
    }
    return end;
}

static enum segment_end walk_stub_caller(struct walk *walk, const struct blob *blob, struct registers frame,
                                         bool interrupted)
{
    const struct callee callee = {.blob = blob->address};
    const bool has_frame_pointer = frame.fp - frame.sp < SEARCH_REACH && !is_interpreted_frame(frame.fp);
    struct guesses guesses = {.count = 0};
    enum segment_end end;

    if (blob->frame_size && frame.pc >= blob->frame_complete)
        guess_frame(&guesses, caller_at(frame.sp + blob->frame_size));
    if (interrupted)
        guess_frame(&guesses, caller_of_leaf(frame));
    guess_frame(&guesses, caller_at(frame.sp + 2 * WORD));
    for (size_t i = 0; i < guesses.count; i++)
        guesses.frames[i] = segment_above_arguments(guesses.frames[i]);
    end = guesses_try(walk, &guesses, &callee);
    /* Compiled code leaves fp alone, so it may be an older frame's: a call found below it comes first. */
    if (end == SEGMENT_FAILED && has_frame_pointer) {
        struct registers caller = caller_by_frame_pointer(frame.fp);
        struct blob caller_blob;

        if (!code_find(caller.pc, &caller_blob) || segment_call_fit(&caller_blob, caller.pc, &callee) != CALL_FITS)
            end = search_call(walk, frame, frame.fp, &callee);
        if (end == SEGMENT_FAILED)
            end = segment_try(walk, segment_above_arguments(caller), &callee);
    }
    if (end == SEGMENT_FAILED)
        end = search_call(walk, frame, frame.sp + SEARCH_REACH, &callee);
    /*
     * The stub may just have bound its call site to the method that it found, or stand in for one that has thrown.
     * C2's stubs also push a copy of their return address for a moment, which only the next call shows to be no frame.
     */
    if (end != SEGMENT_FAILED)
        return end;
    if (interrupted && blob->frame_size)
        guess_frame(&guesses, caller_at(frame.sp + blob->frame_size + WORD));
    return guesses_try(walk, &guesses, &(struct callee){.is_any = true});
}

static enum segment_end walk_stub(struct walk *walk, const struct blob *blob, struct registers frame,
                                  const ucontext_t *context)
{
    const enum frame_result result = frames_add_stub(walk->scratch, blob, frame.pc);

    if (result != FRAME_ADDED)
        return segment_refuse(walk, result);
    /* Outside Java code, a stub's caller is the JVM's own. */
    if (context && (!walk->java_thread || guard_u32(walk->java_thread + hotspot.thread.state) == hotspot.state.in_vm))
        return SEGMENT_FAILED;
    if (symbol_starts_with((struct symbol){blob->name, UINT32_MAX}, "I2C/C2I"))
        return arch_walk_adapter_caller(walk, blob, frame, context);
    return walk_stub_caller(walk, blob, frame, context != NULL);
}

bool top_walk_bytecode(struct walk *walk, struct registers frame, uintptr_t bcp, enum segment_end *end)
{
    enum frame_result result;
    struct method method;

    if (frame.fp < frame.sp + interpreted_fixed_size() || frame.fp >= walk->stack_high ||
        !method_read(frame_slot(frame.fp, SLOT_METHOD), &method) || bcp - method.code > method.code_size)
        return false;
    result = frames_add_interpreted(walk->scratch, &method, bcp);
    *end = result == FRAME_ADDED ? segment_walk(walk, caller_of_interpreted(frame.fp), NULL)
                                 : segment_refuse(walk, result);
    return true;
}

enum segment_end top_walk_interrupted(struct walk *walk, const ucontext_t *context)
{
    const struct registers frame = {context_pc(context), context_sp(context), context_fp(context),
                                    context_link(context)};
    struct blob blob;

    if (code_is_interpreter(frame.pc))
        return arch_walk_interpreter(walk, frame, context);
    if (!code_find(frame.pc, &blob))
        return SEGMENT_FAILED;
    return blob.is_nmethod ? walk_compiled(walk, &blob, frame, context) : walk_stub(walk, &blob, frame, context);
}

enum segment_end top_walk_above(struct walk *walk, struct registers frame)
{
    const struct callee unknown = {0};
    enum segment_end end = SEGMENT_FAILED;
    struct registers caller;

    if (arch_called_without_frame(frame, &caller))
        return SEGMENT_FAILED;
    for (const uintptr_t low = frame.sp; frame.sp < low + SEARCH_REACH && end == SEGMENT_FAILED; frame.sp += 2 * WORD)
        end = segment_try(walk, frame, &unknown);
    return end;
}

enum segment_end top_walk_leaf_caller(struct walk *walk, struct registers frame)
{
    struct blob blob;
    const bool in_blob = !code_is_interpreter(frame.pc) && code_find(frame.pc, &blob);
    /* A call with no debug point is a barrier's or an intrinsic's, which may have saved registers first. */
    const bool may_push = in_blob && blob.is_nmethod && nmethod_debug_point(&blob, frame.pc).pc != frame.pc;
    struct registers caller;
    enum segment_end end;

    if (!(in_blob && blob.is_nmethod) && arch_called_without_frame(frame, &caller)) {
        if (in_blob)
            (void)frames_add_stub(walk->scratch, &blob, frame.pc);
        return segment_try(walk, caller, NULL);
    }
    end = may_push ? SEGMENT_FAILED : segment_try(walk, frame, NULL);
    if (end != SEGMENT_FAILED || !in_blob)
        return end;
    return blob.is_nmethod ? walk_pushing(walk, &blob, frame) : walk_stub(walk, &blob, frame, NULL);
}
