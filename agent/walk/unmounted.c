#include "agent/walk/unmounted.h"

#include <stddef.h>

#include "agent/base/mix.h"
#include "agent/jvm/heap/virtual_thread.h"
#include "agent/walk/frozen.h"

enum {
    /* A thread that runs rewrites its innermost frames first. */
    DIGESTED_WORDS = 256,
    YIELDING_FRAMES = 10,
};

static uint64_t digest_innermost(uintptr_t object)
{
    struct chunk chunk;
    uint64_t digest = object;

    if (!chunk_read(object, &chunk))
        return 0;
    for (uintptr_t at = chunk.sp - WORD; at < chunk.bottom && at < chunk.sp + DIGESTED_WORDS * WORD; at += WORD)
        digest = mix(digest, guard_word(at));
    return digest;
}

uint64_t walk_unmounted(struct scratch *scratch, uintptr_t chunk, bool preempted)
{
    uint64_t digest = digest_innermost(chunk);
    const enum frame_result result = frozen_add_chunks(scratch, chunk);

    if (result == FRAME_INVALID || (!preempted && scratch->word_count && !stack_word_is_yield(scratch, 0)))
        return 0;
    if (result != FRAME_ADDED)
        scratch_mark(scratch, result == FRAME_TOO_DEEP ? RING_MARK_TRUNCATED : RING_MARK_NAMES_FULL);
    for (uint32_t i = 0; i < scratch->word_count; i++)
        digest = mix(digest, scratch->words[i]);
    return digest | 1;
}

bool unmounted_is_in(const struct scratch *scratch, const char *holder, const char *prefix)
{
    uint32_t seen = 0;

    for (uint32_t i = 0; i < scratch->word_count && (scratch->words[i] & RING_WORD_TAG) == RING_WORD_NAME; i++) {
        for (ring_ref frame = scratch->words[i]; frame; seen++) {
            if (seen == YIELDING_FRAMES)
                return false;
            if (frame_is_of(scratch, frame, holder, prefix))
                return true;
            frame = guard_u32((uintptr_t)scratch_name(scratch, frame) + offsetof(struct ring_name_frame, inlined_into));
        }
    }
    return false;
}
