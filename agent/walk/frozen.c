#include "agent/walk/frozen.h"

#include <stddef.h>
#include <string.h>

#include "agent/base/mix.h"
#include "agent/jvm/heap/heap.h"
#include "agent/jvm/heap/virtual_thread.h"

enum {
    /* Only the first can be empty, so the stack is full before this. */
    MAX_CHUNKS = RING_MAX_FRAMES + 2,
};

/* The names are asked, not the JVM: they cover inlined frames, and a class that has been redefined. */
static uintptr_t name_in(const struct scratch *scratch, uintptr_t field)
{
    return (uintptr_t)scratch_name(scratch, guard_u32(field));
}

static uintptr_t method_of(const struct scratch *scratch, ring_ref frame)
{
    return name_in(scratch, (uintptr_t)scratch_name(scratch, frame) + offsetof(struct ring_name_frame, method));
}

static uint32_t name_length(uintptr_t method)
{
    return guard_u16(method + offsetof(struct ring_name_method, name_length));
}

bool frame_is_of(const struct scratch *scratch, ring_ref frame, const char *holder, const char *prefix)
{
    const uintptr_t method = method_of(scratch, frame);
    const uintptr_t class = name_in(scratch, method + offsetof(struct ring_name_method, holder));
    const struct symbol class_text = {class + offsetof(struct ring_name_text, text),
                                      guard_u32(class + offsetof(struct ring_name_text, length))};
    const struct symbol name = {method + offsetof(struct ring_name_method, text), name_length(method)};

    return symbol_starts_with(name, prefix) && class_text.length == strlen(holder) &&
           symbol_starts_with(class_text, holder);
}

static bool is_continuation_method(const struct scratch *scratch, ring_ref frame, const char *name)
{
    return name_length(method_of(scratch, frame)) == strlen(name) &&
           frame_is_of(scratch, frame, "jdk/internal/vm/Continuation", name);
}

bool stack_ends_in_enter(const struct scratch *scratch)
{
    ring_ref frame = scratch->word_count ? scratch->words[scratch->word_count - 1] : RING_WORD_MARK;

    for (int i = 0; i < SCRATCH_SCOPES && (frame & RING_WORD_TAG) == RING_WORD_NAME; i++) {
        const ring_ref outer =
            guard_u32((uintptr_t)scratch_name(scratch, frame) + offsetof(struct ring_name_frame, inlined_into));

        if (!outer)
            return is_continuation_method(scratch, frame, "enter");
        frame = outer;
    }
    return false;
}

bool stack_word_is_yield(const struct scratch *scratch, uint32_t index)
{
    return index < scratch->word_count && is_continuation_method(scratch, scratch->words[index], "yield0");
}

static enum frame_result add_interpreted(struct scratch *scratch, const struct chunk *chunk, struct frozen_frame *frame)
{
    const uintptr_t fp = frozen_fp(*frame);
    struct method method;

    if (fp <= frame->link || fp >= chunk->bottom || !method_read(frame_slot(fp, SLOT_METHOD), &method))
        return FRAME_INVALID;
    *frame = frozen_caller_of_interpreted(fp, chunk->bottom);
    return frames_add_interpreted(scratch, &method, frame_slot(fp, slot_of_bcp()));
}

static enum frame_result add_compiled(struct scratch *scratch, const struct chunk *chunk, struct frozen_frame *frame,
                                      uintptr_t pc)
{
    struct compiled_frame known = {0};
    enum frame_result result = frames_add_known_return(scratch, pc, &known);
    struct blob blob;

    if (result == FRAME_INVALID && code_find(pc, &blob) && blob.frame_size) {
        known.size = blob.frame_size;
        /* A thread that was unmounted while it waited for a monitor has a stub on top. */
        result =
            blob.is_nmethod ? frames_add_return(scratch, &blob, pc, frame->sp) : frames_add_stub(scratch, &blob, pc);
    }
    *frame = frozen_caller_of_compiled(*frame, known.size, chunk->bottom);
    return result;
}

static enum frame_result add_chunk(struct scratch *scratch, uintptr_t object)
{
    enum frame_result result = FRAME_ADDED;
    struct chunk chunk;

    if (!chunk_read(object, &chunk))
        return FRAME_INVALID;
    for (struct frozen_frame frame = {chunk.sp, chunk.sp}; result == FRAME_ADDED && frame.link < chunk.bottom;) {
        const uintptr_t link = frame.link;
        const uintptr_t pc = frozen_pc(frame);

        result = code_is_interpreter(pc) ? add_interpreted(scratch, &chunk, &frame)
                                         : add_compiled(scratch, &chunk, &frame, pc);
        if (result == FRAME_ADDED && (frame.link <= link || frame.sp < frame.link || frame.sp > chunk.bottom))
            return FRAME_INVALID;
    }
    return result;
}

/* A digest of where the first `count` chunks are. */
static uint64_t locate_chunks(uintptr_t java_thread, uint32_t count)
{
    uintptr_t object = chunk_first(java_thread);
    uint64_t digest = 0;

    for (uint32_t i = 0; i < count; i++, object = chunk_parent(object))
        digest = mix(digest, object);
    return digest;
}

/* The chunks that have been read: how many, and a digest of where they were. */
struct trail {
    uint32_t count;
    uint64_t digest;
};

static enum frame_result add_chunks(struct scratch *scratch, uintptr_t first, struct trail *trail)
{
    const uint32_t word_count = scratch->word_count;
    enum frame_result result = FRAME_ADDED;

    for (uintptr_t object = first; object && result == FRAME_ADDED; object = chunk_parent(object)) {
        trail->digest = mix(trail->digest, object);
        result = ++trail->count > MAX_CHUNKS ? FRAME_INVALID : add_chunk(scratch, object);
    }
    if (result == FRAME_ADDED && (scratch->word_count == word_count || !stack_ends_in_enter(scratch)))
        return FRAME_INVALID;
    return result;
}

enum frame_result frozen_add_chunks(struct scratch *scratch, uintptr_t first)
{
    return add_chunks(scratch, first, &(struct trail){0});
}

enum frame_result frozen_add(struct scratch *scratch, uintptr_t java_thread)
{
    const struct scratch_position before = scratch_position(scratch);
    struct trail trail = {0};
    uint32_t collections;

    if (!heap_begin(&collections))
        return FRAME_INVALID;

    const enum frame_result result = add_chunks(scratch, chunk_first(java_thread), &trail);

    if (result != FRAME_INVALID && locate_chunks(java_thread, trail.count) == trail.digest && heap_unmoved(collections))
        return result;
    scratch_rewind(scratch, before);
    return FRAME_INVALID;
}
