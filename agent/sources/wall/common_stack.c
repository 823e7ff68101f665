#include "agent/sources/wall/common_stack.h"

#include "agent/base/mix.h"
#include "agent/walk/intern.h"
#include "base/clock.h"

/* Stacks may take this part of a generation in that time, so that they do not hasten its renewal much. */
#define PART_OF_GENERATION 8
#define ALLOWANCE_NS (60 * NS_PER_S)

enum {
    SEEN_STACKS = 1024,
};

static struct seen {
    uint64_t digest;
    ring_ref name;
} seen[SEEN_STACKS];

static ring_ref intern_within_allowance(struct scratch *scratch, uint64_t now)
{
    static uint64_t next_allowance;
    static int64_t allowance;
    const _Atomic uint32_t *used = &ring_generation(ring_file, scratch->generation)->used;
    const uint32_t before = *used;

    if (now >= next_allowance) {
        next_allowance = now + ALLOWANCE_NS;
        allowance = (int64_t)ring_file->header.generation_size / PART_OF_GENERATION;
    }

    const ring_ref name = allowance > 0 ? intern_stack(scratch) : 0;

    allowance -= *used - before;
    return name;
}

ring_ref common_stack(struct scratch *scratch, uint64_t now)
{
    uint64_t digest = mix(1, scratch->generation);

    for (uint32_t i = 0; i < scratch->word_count; i++)
        digest = mix(digest, scratch->words[i]);

    struct seen *entry = &seen[digest % SEEN_STACKS];

    if (entry->digest != digest)
        *entry = (struct seen){.digest = digest};
    else if (!entry->name)
        entry->name = intern_within_allowance(scratch, now);
    return entry->name;
}
