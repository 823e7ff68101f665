/*
 * The carrier's frame of Continuation.enterSpecial starts with a ContinuationEntry, and the virtual thread's frames lie
 * below that. Frames are thawed a few at a time; while any are left on the heap, the outermost thawed one returns into
 * a barrier, which thaws more.
 */
#include "agent/walk/continuation.h"

#include <string.h>

#include "agent/jvm/capabilities.h"
#include "agent/jvm/flags.h"
#include "agent/jvm/heap/virtual_thread.h"
#include "agent/jvm/structs.h"
#include "agent/jvm/stubs.h"
#include "agent/walk/frozen.h"
#include "agent/walk/instructions.h"

enum {
    /* From entry_fields(). */
    ENTRY_PARENT = 0,
    ENTRY_IS_VIRTUAL = 24,
    ENTRY_ARGUMENT_WORDS = 28,
    MAX_NESTING = 8,
    /* The stubs are generated soon after the JVM's first ones. */
    BLOBS_SEARCHED = 32,
    LONGEST_STUB_NAME = 64,
};

/* Of the innermost ContinuationEntry in a JavaThread; 0 unless all of this is turned on. */
static uint32_t entry_offset;
static struct blob stubs;

bool continuation_is_barrier(const struct blob *blob)
{
    const struct symbol name = {blob->name, UINT32_MAX};

    return !blob->is_nmethod && symbol_starts_with(name, "StubRoutines (continuation");
}

static bool find_stubs(void)
{
    bool more = code_find(code_ranges.call_stub_return, &stubs);

    for (int i = 0; more && i < BLOBS_SEARCHED; i++, more = code_next(&stubs))
        if (continuation_is_barrier(&stubs))
            return true;
    return false;
}

bool continuation_start(JNIEnv *jni)
{
    if (!jvm_has(JVM_VIRTUAL_THREADS) || !flag_is_on("VMContinuations"))
        return true;

    if (!find_stubs())
        return false;

    const int32_t exported = structs_offset("JavaThread::_cont_entry");
    const uint32_t offset = exported > 0 ? (uint32_t)exported : entry_offset_in_stubs(&stubs);

    if (offset && offset % WORD == 0 && offset < (int64_t)structs_size("JavaThread") && virtual_thread_start(jni))
        entry_offset = offset;
    return entry_offset != 0;
}

static uintptr_t innermost_entry(const struct walk *walk)
{
    return entry_offset && walk->java_thread ? guard_word(walk->java_thread + entry_offset) : 0;
}

/* Some updates keep a word before the fields. The first field is null or on the stack, and the second is an object. */
static uintptr_t entry_fields(const struct walk *walk, uintptr_t entry)
{
    const uintptr_t second = guard_word(entry + WORD);

    return !second || (second > entry && second < walk->stack_high) ? entry + WORD : entry;
}

/* Code with access to the JDK's internals can run continuations of its own, inside a virtual thread or not. */
void continuation_begin(struct walk *walk)
{
    uintptr_t entry = innermost_entry(walk);

    for (int i = 0; i < MAX_NESTING && entry && entry < walk->stack_high; i++) {
        const uintptr_t fields = entry_fields(walk, entry);

        if (guard_u32(fields + ENTRY_IS_VIRTUAL) == 1) {
            walk->continuation = entry;
            return;
        }
        entry = guard_word(fields + ENTRY_PARENT);
    }
}

void continuation_end(const struct walk *walk)
{
    if (walk->continuation)
        walk->scratch->virtual_thread = virtual_thread_id(walk->java_thread);
}

static bool is_readable(const struct walk *walk)
{
    return walk->continuation && walk->continuation == innermost_entry(walk);
}

static bool is_in_stubs(uintptr_t pc)
{
    return pc >= stubs.code && pc < stubs.end;
}

static enum segment_end stop_short(struct walk *walk)
{
    scratch_mark(walk->scratch, RING_MARK_CONTINUATION);
    return SEGMENT_STOPPED;
}

/* A mark stands for the frames on the carrier, unless the heap has every frame. */
bool continuation_walk_past_gap(struct walk *walk, enum ring_mark mark)
{
    struct scratch *scratch = walk->scratch;
    const uint32_t marked_at = scratch->marked_at;
    const uint32_t first = scratch->word_count + 1;
    enum frame_result result;

    if (!walk->continuation)
        return false;
    scratch_mark(scratch, mark);
    result = is_readable(walk) ? frozen_add(scratch, walk->java_thread) : FRAME_INVALID;
    if (scratch->word_count == first)
        return true;
    if (stack_word_is_yield(scratch, first)) {
        memmove(&scratch->words[first - 1], &scratch->words[first],
                (scratch->word_count - first) * sizeof(*scratch->words));
        scratch->word_count--;
        scratch->depth--;
        scratch->marked_at = marked_at;
    }
    (void)segment_refuse(walk, result);
    return true;
}

static bool is_do_yield(const struct blob *blob)
{
    struct method_names names;
    struct method method;

    return blob->is_nmethod && method_read(nmethod_method(blob->address), &method) &&
           (method_modifiers(&method) & ACCESS_NATIVE) && method_names(&method, &names) &&
           symbol_starts_with(names.name, "doYield") &&
           symbol_starts_with(names.holder, "jdk/internal/vm/Continuation");
}

/* These keep the return address in a register, and what is on the stack in its place may be any old one. */
static bool is_exception_stub(const struct blob *blob, uintptr_t pc)
{
    if (!blob->address || blob->is_nmethod)
        return false;

    const struct stub *stub = blob->frame_size ? NULL : stubs_find(pc);
    const uintptr_t name = stub ? (uintptr_t)stub->name : blob->name;

    for (uintptr_t at = name; at < name + LONGEST_STUB_NAME && guard_u8(at); at++) {
        const struct symbol rest = {at, UINT32_MAX};

        if (symbol_starts_with(rest, "xception") || symbol_starts_with(rest, "rethrow"))
            return true;
    }
    return false;
}

/* A freeze copies the frames, and they are on the carrier too until it returns. Return: whether it has copied them. */
static bool walk_finished_freeze(struct walk *walk, const struct blob *do_yield)
{
    struct scratch *scratch = walk->scratch;
    const struct scratch_position before = scratch_position(scratch);
    enum frame_result result = frames_add_running(scratch, do_yield, 0);

    if (result == FRAME_ADDED)
        result = frozen_add(scratch, walk->java_thread);
    if (stack_word_is_yield(scratch, before.word_count + 1)) {
        (void)segment_refuse(walk, result);
        return true;
    }
    scratch_rewind(scratch, before);
    return false;
}

/* With a link register, the outermost method has the entry's own sp before it makes its frame and after it drops it. */
static bool is_frameless_at_entry(const struct walk *walk, struct registers frame)
{
    struct blob blob;

    if (!frame.link || frame.sp != walk->continuation)
        return false;
    return code_is_interpreter(frame.pc) ||
           (code_find(frame.pc, &blob) && symbol_starts_with((struct symbol){blob.name, UINT32_MAX}, "nmethod"));
}

bool continuation_walk_transit(struct walk *walk, struct registers frame, uintptr_t anchor_sp)
{
    struct blob blob;

    if (!is_readable(walk) || walk->scratch->depth + 2 > RING_MAX_FRAMES)
        return false;
    if (is_in_stubs(frame.pc)) {
        (void)frames_add_stub(walk->scratch, &stubs, frame.pc);
        return continuation_walk_past_gap(walk, RING_MARK_CONTINUATION);
    }
    if (code_contains(frame.pc) && frame.sp >= walk->continuation && !is_frameless_at_entry(walk, frame)) {
        /* The carrier is just entering or leaving. */
        walk->continuation = 0;
        return false;
    }
    if (code_is_interpreter(frame.pc) || !code_find(frame.pc, &blob))
        blob = (struct blob){0};
    if (!anchor_sp && is_exception_stub(&blob, frame.pc)) {
        (void)frames_add_stub(walk->scratch, &blob, frame.pc);
        return continuation_walk_past_gap(walk, RING_MARK_BROKEN);
    }

    const bool yielding = is_do_yield(&blob);

    if (yielding && walk_finished_freeze(walk, &blob))
        return true;
    /* Before it copies the frames, a freeze moves the anchor past them. */
    if (anchor_sp != walk->continuation)
        return false;
    return (yielding && segment_try(walk, frame, NULL) != SEGMENT_FAILED) ||
           continuation_walk_past_gap(walk, RING_MARK_CONTINUATION);
}

/*
 * After the JVM has frozen a thread at a monitor, the interpreter runs a few more instructions on the frames that were
 * copied. A recursion can look the same, so neither reading is taken.
 */
static bool frozen_repeat_the_carriers(const struct scratch *scratch, uint32_t frozen)
{
    uint32_t first = 0;

    while (first < frozen && (scratch->words[first] & RING_WORD_TAG) != RING_WORD_NAME) {
        const uint32_t tag = scratch->words[first] & RING_WORD_TAG;

        first += tag == RING_WORD_KERNEL ? 3 : tag == RING_WORD_NATIVE ? 2 : 1;
    }
    if (!jvm_has(JVM_PREEMPTS_AT_MONITORS) || first >= frozen || frozen - first > scratch->word_count - frozen)
        return false;
    for (uint32_t i = first; i < frozen; i++)
        if (scratch->words[i] != scratch->words[frozen + i - first])
            return false;

    const uint8_t kind =
        guard_u8((uintptr_t)scratch_name(scratch, scratch->words[first]) + offsetof(struct ring_name, detail));

    return kind == RING_FRAME_INTERPRETED || kind == RING_FRAME_NATIVE_METHOD;
}

enum segment_end continuation_walk(struct walk *walk, struct registers frame)
{
    struct scratch *scratch = walk->scratch;
    const struct scratch_position before = scratch_position(scratch);
    enum frame_result result;

    if (walk->continuation && !is_in_stubs(frame.pc))
        return frame.sp == walk->continuation && stack_ends_in_enter(scratch) ? SEGMENT_STOPPED : SEGMENT_FAILED;
    if (!is_readable(walk))
        return stop_short(walk);
    /* Only the frame's arguments and a word of padding come between; a guess may have found an old barrier. */
    if (walk->continuation - frame.sp >
        (guard_u32(entry_fields(walk, walk->continuation) + ENTRY_ARGUMENT_WORDS) + 1UL) * WORD)
        return SEGMENT_FAILED;
    result = frozen_add(scratch, walk->java_thread);
    if (result == FRAME_INVALID || stack_word_is_yield(scratch, before.word_count) ||
        frozen_repeat_the_carriers(scratch, before.word_count)) {
        scratch_rewind(scratch, before);
        return stop_short(walk);
    }
    (void)segment_refuse(walk, result);
    return SEGMENT_STOPPED;
}
