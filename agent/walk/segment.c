#include "agent/walk/segment.h"

#include "agent/walk/continuation.h"
#include "agent/walk/instructions.h"

enum {
    /* Further down, a call may have been bound to another method while its first callee was still running. */
    CALLS_CHECKED = 3,
};

enum segment_end segment_refuse(struct walk *walk, enum frame_result result)
{
    if (result != FRAME_TOO_DEEP && result != FRAME_UNNAMED)
        return SEGMENT_FAILED;
    scratch_mark(walk->scratch, result == FRAME_TOO_DEEP ? RING_MARK_TRUNCATED : RING_MARK_NAMES_FULL);
    return SEGMENT_STOPPED;
}

enum call_fit segment_call_fit(const struct blob *caller, uintptr_t pc, const struct callee *callee)
{
    const uintptr_t target = call_target(pc);
    struct blob called;

    if (callee->is_any)
        return CALL_MAY_FIT;
    /* These are return addresses with no call before them: a deoptimization handler, and a poll that trapped. */
    if (caller->is_nmethod && (pc >= nmethod_stubs(caller) || (!target && nmethod_debug_point(caller, pc).pc == pc)))
        return CALL_MAY_FIT;
    if (!target)
        return CALL_UNFIT;
    if (!code_find(target, &called))
        return target == 1 || code_contains(target) || !callee->method ? CALL_MAY_FIT : CALL_UNFIT;
    if (called.address == callee->blob || (called.is_nmethod && nmethod_method(called.address) == callee->method))
        return CALL_FITS;
    /* Stubs, method handles' linkers and a method's own stubs all pass a call on. */
    if (!called.is_nmethod || !called.frame_size || target >= nmethod_stubs(&called))
        return CALL_MAY_FIT;
    /* While the callee runs, another thread may bind the call to that of another class, or to a redefined one. */
    return method_is_namesake(nmethod_method(called.address), callee->method) ? CALL_MAY_FIT : CALL_UNFIT;
}

static bool is_above(const struct walk *walk, uintptr_t address, uintptr_t floor)
{
    return address >= floor && address < walk->stack_high && address % WORD == 0;
}

static enum frame_result step_interpreted(struct walk *walk, struct registers *frame, struct callee *callee)
{
    const uintptr_t fp = frame->fp;
    struct method method;

    if (!is_above(walk, fp, frame->sp) || !method_read(frame_slot(fp, SLOT_METHOD), &method))
        return FRAME_INVALID;
    *frame = caller_of_interpreted(fp);
    *callee = (struct callee){.method = method.address};
    if (frame->sp <= fp)
        return FRAME_INVALID;
    return frames_add_interpreted(walk->scratch, &method, frame_slot(fp, slot_of_bcp()));
}

struct registers segment_above_arguments(struct registers caller)
{
    struct blob blob;

    if (code_find(caller.pc, &blob) && blob.is_nmethod && nmethod_debug_point(&blob, caller.pc).pc != caller.pc)
        caller.sp += pushed_around_call(&blob, caller.pc);
    return caller;
}

static enum frame_result step_blob(struct walk *walk, const struct blob *blob, struct registers *frame,
                                   struct callee *callee)
{
    const struct registers own = *frame;

    *callee = (struct callee){.blob = blob->address, .method = blob->is_nmethod ? nmethod_method(blob->address) : 0};
    if (blob->frame_size)
        *frame = caller_at(own.sp + blob->frame_size);
    else if (!blob->is_nmethod && is_above(walk, own.fp, own.sp))
        *frame = caller_by_frame_pointer(own.fp);
    else
        return FRAME_INVALID;
    if (blob->is_nmethod)
        return frames_add_return(walk->scratch, blob, own.pc, own.sp);
    *frame = segment_above_arguments(*frame);
    return frames_add_stub(walk->scratch, blob, own.pc);
}

static bool is_entry_frame(const struct walk *walk, struct registers frame)
{
    return is_above(walk, frame.fp, frame.sp) && is_above(walk, frame_slot(frame.fp, SLOT_CALL_WRAPPER), frame.fp);
}

static bool is_upcall_stub(const struct blob *blob)
{
    const struct symbol name = {blob->name, UINT32_MAX};

    return symbol_starts_with(name, "upcall_stub") || symbol_starts_with(name, "UpcallStub");
}

/* The common case, and the reason for the cache: no search of the code heap and no decoding. */
static enum frame_result step_known(struct walk *walk, struct registers *frame)
{
    struct compiled_frame known;
    enum frame_result result = frames_add_known_return(walk->scratch, frame->pc, &known);

    if (result != FRAME_ADDED)
        return result;
    if (!walk->first_method)
        walk->first_method = nmethod_method(known.nmethod);
    *frame = caller_at(frame->sp + known.size);
    return result;
}

/*
 * A search may start from what finished calls have left on the stack. Those old frames join the live ones at a call
 * that did not lead to them, so near its start a frame stays only if its caller provably called it.
 */
static bool is_proven_caller(struct registers frame, const struct callee *callee)
{
    struct blob blob;

    return !code_is_interpreter(frame.pc) && code_find(frame.pc, &blob) &&
           segment_call_fit(&blob, frame.pc, callee) == CALL_FITS;
}

enum segment_end segment_walk(struct walk *walk, struct registers frame, const struct callee *callee)
{
    struct callee last = callee ? *callee : (struct callee){0};
    const struct scratch_position start = scratch_position(walk->scratch);
    const uintptr_t doubtful_below = walk->searching ? frame.sp + SEARCH_REACH : 0;
    bool in_doubt = false;

    for (int to_check = callee ? CALLS_CHECKED : 0;; to_check--) {
        enum frame_result result = FRAME_INVALID;
        struct blob blob = {0};

        if (!code_contains(frame.pc) || !is_above(walk, frame.sp, 0))
            return SEGMENT_FAILED;
        if (walk->continuation && frame.sp >= walk->continuation)
            return continuation_walk(walk, frame);
        if (frame.pc == code_ranges.call_stub_return) {
            walk->frame = frame;
            return is_entry_frame(walk, frame) ? SEGMENT_ENTRY : SEGMENT_FAILED;
        }
        if (in_doubt && !is_proven_caller(frame, &last))
            scratch_rewind(walk->scratch, start);
        in_doubt = frame.sp < doubtful_below;
        if (code_is_interpreter(frame.pc)) {
            result = step_interpreted(walk, &frame, &last);
        } else if (to_check > 0 || in_doubt || (result = step_known(walk, &frame)) == FRAME_INVALID) {
            if (!code_find(frame.pc, &blob))
                return SEGMENT_FAILED;
            if (continuation_is_barrier(&blob))
                return continuation_walk(walk, frame);
            if (to_check > 0 && segment_call_fit(&blob, frame.pc, &last) == CALL_UNFIT)
                return SEGMENT_FAILED;
            result = step_blob(walk, &blob, &frame, &last);
        }
        if (result != FRAME_ADDED)
            return segment_refuse(walk, result);
        if (!walk->first_method)
            walk->first_method = last.method;
        if (blob.address && !blob.is_nmethod && is_upcall_stub(&blob)) {
            walk->frame = frame;
            return SEGMENT_UPCALL;
        }
    }
}

enum segment_end segment_try(struct walk *walk, struct registers frame, const struct callee *callee)
{
    const struct scratch_position before = scratch_position(walk->scratch);
    const enum segment_end end = segment_walk(walk, frame, callee);

    if (end == SEGMENT_FAILED)
        scratch_rewind(walk->scratch, before);
    return end;
}
