#include "agent/walk/walk.h"

#include "agent/base/own_code.h"
#include "agent/walk/callers.h"
#include "agent/walk/continuation.h"
#include "agent/walk/prefetch.h"
#include "agent/walk/top.h"

enum {
    /* Of a thread that the JVM does not know; only a bound on how far a wild walk can go. */
    ASSUMED_STACK_SIZE = 256 << 20,
    RED_ZONE = 128,
    WALK_STACK_SIZE = 3072,
};

const char *walk_start(void)
{
    const char *missing = code_start();

    if (missing)
        return missing;
    callers_start();
    return frames_start() == 0 ? NULL : "memory for the cache of frames";
}

/* Where a thread left Java code. Its sp is 0 if there is no Java frame below. */
static struct registers read_anchor(uintptr_t anchor)
{
    struct registers frame = {.sp = guard_word(anchor + hotspot.anchor.sp)};

    if (frame.sp) {
        frame.fp = guard_word(anchor + hotspot.anchor.fp);
        frame.pc = guard_word(anchor + hotspot.anchor.pc);
        if (!frame.pc)
            frame.pc = anchor_default_pc(frame.sp);
    }
    return frame;
}

static struct registers thread_anchor(const struct walk *walk)
{
    return walk->java_thread ? read_anchor(walk->java_thread + hotspot.thread.anchor) : (struct registers){0};
}

static struct registers anchor_below_entry(const struct walk *walk)
{
    return read_anchor(frame_slot(walk->frame.fp, SLOT_CALL_WRAPPER) + hotspot.anchor.in_call_wrapper);
}

static bool is_in_java(const struct walk *walk)
{
    return walk->java_thread && guard_u32(walk->java_thread + hotspot.thread.state) == hotspot.state.in_java;
}

static uintptr_t deoptimization(const struct walk *walk)
{
    return walk->java_thread ? optional_word(walk->java_thread, hotspot.thread.vframes) : 0;
}

static enum segment_end stop(struct walk *walk, enum ring_mark mark)
{
    scratch_mark(walk->scratch, mark);
    return SEGMENT_STOPPED;
}

/* A mark for frames that are missing in the middle of a stack. Return: false if it ended the stack instead. */
static bool mark_gap(struct walk *walk, enum ring_mark mark)
{
    const bool room = walk->scratch->depth < RING_MAX_FRAMES;

    scratch_mark(walk->scratch, room ? mark : RING_MARK_TRUNCATED);
    return room;
}

/* The last resort. A thread that is running Java code has Java frames somewhere above. */
static enum segment_end walk_past_gap(struct walk *walk, struct registers frame, enum ring_mark mark)
{
    if (!is_in_java(walk))
        return stop(walk, mark);
    if (continuation_walk_past_gap(walk, mark))
        return SEGMENT_STOPPED;
    /* Below an upcall there may be no Java frames at all, only traces of old ones. */
    if (walk->past_first)
        return stop(walk, mark);
    return mark_gap(walk, mark) ? top_walk_by_search(walk, frame) : SEGMENT_STOPPED;
}

/* The top of the stack is being rebuilt, but the JVM has noted which frame it replaces, and that frame's caller. */
static enum segment_end walk_deoptimization(struct walk *walk, uintptr_t vframes)
{
    const uintptr_t pc = saved_frame(vframes + hotspot.vframes.original).pc;
    struct blob blob;

    if (!mark_gap(walk, RING_MARK_DEOPTIMIZING))
        return SEGMENT_STOPPED;
    if (code_find(pc, &blob) && blob.is_nmethod)
        (void)frames_add_running(walk->scratch, &blob, pc);
    return segment_walk(walk, saved_frame(vframes + hotspot.vframes.caller), NULL);
}

enum native_end {
    NATIVE_END_JAVA, /* the frame is in the code cache */
    NATIVE_END_LOST, /* the frame is the last that is certain */
    NATIVE_END_STOPPED,
};

/* Adds native frames, up to those of the Java code at `limit`, if that is not 0. */
static enum native_end walk_native(struct walk *walk, struct native_walk *native, struct registers *frame,
                                   uintptr_t limit)
{
    struct scratch *scratch = walk->scratch;
    struct registers next = *frame;

    native->sp_is_low = false;
    while (!code_contains(next.pc)) {
        const struct registers own = next;
        enum native_result result;

        /* With a link register, a function has its caller's sp until it makes a frame. */
        if (limit && own.sp >= limit + (own.link != 0))
            return NATIVE_END_LOST;
        if (scratch->depth >= RING_MAX_FRAMES) {
            scratch_mark(scratch, RING_MARK_TRUNCATED);
            return NATIVE_END_STOPPED;
        }
        result = native_step(native, &next, &scratch->words[scratch->word_count]);
        if (result == NATIVE_NAMES_FULL) {
            scratch_mark(scratch, RING_MARK_NAMES_FULL);
            return NATIVE_END_STOPPED;
        }
        if (result == NATIVE_UNKNOWN_CODE)
            return NATIVE_END_LOST;
        scratch->word_count += 2;
        scratch->depth++;
        scratch->provisional |= result == NATIVE_GUESSED || result == NATIVE_STUCK;
        *frame = own;
        if (is_own_code(own.pc) && !is_relay(own.pc)) {
            scratch_mark(scratch, RING_MARK_OWN_WORK);
            return NATIVE_END_STOPPED;
        }
        if (result == NATIVE_OUTERMOST && !limit)
            return NATIVE_END_STOPPED;
        if (result == NATIVE_OUTERMOST || result == NATIVE_STUCK)
            return NATIVE_END_LOST;
    }
    if (limit && next.sp > limit)
        return NATIVE_END_LOST;
    *frame = next;
    return NATIVE_END_JAVA;
}

/* Adds the native frames from `frame`, and the segment that called them. `anchor` is that segment's, if known. */
static enum segment_end walk_from_native(struct walk *walk, struct native_walk *native, struct registers frame,
                                         struct registers anchor, uintptr_t vframes)
{
    const enum native_end native_end = walk_native(walk, native, &frame, anchor.sp);
    const enum ring_mark why_lost = walk->scratch->depth ? RING_MARK_NO_RULES : RING_MARK_UNKNOWN_CODE;
    enum segment_end end = SEGMENT_FAILED;

    if (native_end == NATIVE_END_STOPPED)
        return SEGMENT_STOPPED;
    if (vframes)
        return walk_deoptimization(walk, vframes);
    if (continuation_walk_transit(walk, frame, anchor.sp))
        return SEGMENT_STOPPED;
    if (anchor.sp && native_end == NATIVE_END_LOST && !mark_gap(walk, why_lost))
        return SEGMENT_STOPPED;
    if (anchor.sp)
        end = segment_try(walk, anchor, NULL);
    if (end == SEGMENT_FAILED && native_end == NATIVE_END_JAVA)
        end = native->sp_is_low ? top_walk_above(walk, frame) : top_walk_leaf_caller(walk, frame);
    if (end != SEGMENT_FAILED || anchor.sp)
        return end;
    return walk_past_gap(walk, frame, native_end == NATIVE_END_JAVA ? RING_MARK_BROKEN : why_lost);
}

static bool is_native_code(struct native_walk native, struct registers frame)
{
    uint32_t words[2];

    native.interrupted = false;
    return !code_contains(frame.pc) && native_step(&native, &frame, words) != NATIVE_UNKNOWN_CODE;
}

/* The JVM's C++ code calls generated stubs too. */
static enum segment_end walk_from_stub(struct walk *walk, struct native_walk *native, struct registers frame)
{
    const struct registers anchor = thread_anchor(walk);
    struct registers caller = caller_of_leaf(frame);

    if (!is_native_code(*native, caller))
        caller = caller_by_frame_pointer(frame.fp);
    native->interrupted = false;
    if (caller.sp >= frame.sp && is_native_code(*native, caller))
        return walk_from_native(walk, native, caller, anchor, 0);
    return anchor.sp ? segment_try(walk, anchor, NULL) : walk_past_gap(walk, frame, RING_MARK_BROKEN);
}

static enum segment_end walk_first_segment(struct walk *walk, struct native_walk *native, const ucontext_t *context)
{
    const struct registers frame = {context_pc(context), context_sp(context), context_fp(context),
                                    context_link(context)};
    const uintptr_t vframes = deoptimization(walk);
    enum segment_end end;

    if (!code_contains(frame.pc))
        return walk_from_native(walk, native, frame, thread_anchor(walk), vframes);
    if (vframes)
        return walk_deoptimization(walk, vframes);
    if (continuation_walk_transit(walk, frame, 0))
        return SEGMENT_STOPPED;
    end = top_walk_interrupted(walk, context);
    return end == SEGMENT_FAILED ? walk_from_stub(walk, native, frame) : end;
}

/* Adds the native frames that a thread began with. */
static enum segment_end walk_outermost(struct walk *walk, struct native_walk *native, struct registers frame)
{
    return walk_native(walk, native, &frame, 0) == NATIVE_END_STOPPED ? SEGMENT_STOPPED
                                                                      : stop(walk, RING_MARK_NO_RULES);
}

/* Adds all below a segment that ended in `end`. `with_jvm` keeps the JVM's own frames between two segments. */
static enum segment_end walk_callers(struct walk *walk, struct native_walk *native, enum segment_end end, bool with_jvm)
{
    walk->past_first = true;
    while (end == SEGMENT_ENTRY || end == SEGMENT_UPCALL) {
        const struct registers anchor = end == SEGMENT_ENTRY ? anchor_below_entry(walk) : (struct registers){0};
        const struct registers caller = end == SEGMENT_ENTRY ? caller_by_frame_pointer(walk->frame.fp) : walk->frame;

        native->interrupted = false;
        /* The same few native frames start every Java thread, and would say nothing. */
        if (end == SEGMENT_ENTRY && !anchor.sp)
            return walk->scratch->word_count && callers_are_jvm(walk, caller) ? SEGMENT_STOPPED
                                                                              : walk_outermost(walk, native, caller);
        if (anchor.sp && anchor.sp <= walk->frame.sp)
            return SEGMENT_FAILED;
        if (anchor.sp && !with_jvm && callers_are_jvm(walk, caller))
            end = segment_walk(walk, anchor, NULL);
        else
            end = walk_from_native(walk, native, caller, anchor, 0);
    }
    return end;
}

static void finish(struct walk *walk, enum segment_end end)
{
    struct scratch *scratch = walk->scratch;

    if (end == SEGMENT_FAILED && scratch_root_mark(scratch) == RING_MARK_COUNT)
        scratch_mark(scratch, RING_MARK_BROKEN);
    continuation_end(walk);
}

static struct walk begin(struct scratch *scratch, uintptr_t java_thread)
{
    return (struct walk){
        .scratch = scratch,
        .java_thread = java_thread,
        .stack_high = java_thread ? guard_word(java_thread + hotspot.thread.stack_base) : 0,
    };
}

/* A native thread's alternate signal stack may be small. A guarded fault needs as much again as this signal took. */
static bool has_stack_to_spare(const ucontext_t *context)
{
    const uintptr_t left = (uintptr_t)__builtin_frame_address(0) - (uintptr_t)context->uc_stack.ss_sp;

    return left >= context->uc_stack.ss_size || left >= context->uc_stack.ss_size - left + WALK_STACK_SIZE;
}

bool walk_is_possible(const ucontext_t *context)
{
    return guard_works_under(&context->uc_sigmask) && has_stack_to_spare(context);
}

static void prefetch_interrupted(const struct walk *walk, const ucontext_t *context)
{
    const uintptr_t java_sp = thread_anchor(walk).sp;

    if (!code_contains(context_pc(context)))
        native_prefetch(context_pc(context), context_sp(context), context_fp(context));
    if (java_sp || is_in_java(walk))
        prefetch_frames(java_sp ? java_sp : context_sp(context), walk->stack_high);
}

static void bound_stack(struct walk *walk, struct native_walk *native, uintptr_t sp)
{
    walk->scratch->walked = true;
    if (!walk->stack_high)
        walk->stack_high = sp + ASSUMED_STACK_SIZE;
    /* Native code may have moved to a stack of its own. */
    native->stack_high = walk->stack_high - sp < ASSUMED_STACK_SIZE ? walk->stack_high : sp + ASSUMED_STACK_SIZE;
}

static void walk_context(struct scratch *scratch, uintptr_t java_thread, const ucontext_t *context, bool at_entry)
{
    const uintptr_t sp = context_sp(context);
    struct walk walk = begin(scratch, java_thread);
    struct native_walk native = {
        .stack_low = sp - RED_ZONE, .generation = scratch->generation, .interrupted = true, .at_entry = at_entry};
    enum segment_end end;

    if (!walk_is_possible(context)) {
        finish(&walk, SEGMENT_FAILED);
        return;
    }
    bound_stack(&walk, &native, sp);
    prefetch_interrupted(&walk, context);
    continuation_begin(&walk);
    end = walk_first_segment(&walk, &native, context);
    finish(&walk, walk_callers(&walk, &native, end, true));
}

void walk_interrupted(struct scratch *scratch, uintptr_t java_thread, const ucontext_t *context)
{
    walk_context(scratch, java_thread, context, false);
}

void walk_entered(struct scratch *scratch, uintptr_t java_thread, const ucontext_t *context)
{
    walk_context(scratch, java_thread, context, true);
}

void walk_caller(struct scratch *scratch, uintptr_t java_thread, uintptr_t pc, uintptr_t sp, uintptr_t fp)
{
    const struct registers frame = {.pc = pc, .sp = sp, .fp = fp};
    struct walk walk = begin(scratch, java_thread);
    struct native_walk native = {.stack_low = sp, .generation = scratch->generation};
    enum segment_end end;

    bound_stack(&walk, &native, sp);
    continuation_begin(&walk);
    end = walk_from_native(&walk, &native, frame, thread_anchor(&walk), deoptimization(&walk));
    finish(&walk, walk_callers(&walk, &native, end, true));
}

uintptr_t walk_java_frames(struct scratch *scratch, uintptr_t java_thread)
{
    struct walk walk = begin(scratch, java_thread);
    const struct registers anchor = thread_anchor(&walk);
    const uintptr_t vframes = deoptimization(&walk);
    struct native_walk native = {
        .stack_low = anchor.sp, .stack_high = walk.stack_high, .generation = scratch->generation};
    enum segment_end end;

    scratch->walked = true;
    if (!anchor.sp) {
        scratch_mark(scratch, RING_MARK_NO_JAVA_FRAMES);
        return 0;
    }
    prefetch_frames(anchor.sp, walk.stack_high);
    continuation_begin(&walk);
    if (continuation_walk_transit(&walk, (struct registers){0}, anchor.sp))
        end = SEGMENT_STOPPED;
    else
        end = vframes ? walk_deoptimization(&walk, vframes) : segment_walk(&walk, anchor, NULL);
    finish(&walk, walk_callers(&walk, &native, end, false));
    return walk.first_method;
}
