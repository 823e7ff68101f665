#include "agent/sample/sample.h"

#include <string.h>

#include "agent/sample/link.h"
#include "base/clock.h"
#include "ring/ring.h"

_Atomic uint64_t sample_native_bytes;

static _Atomic uint64_t lost_weight[RING_SAMPLE_KINDS];

static uint8_t *prepend(uint8_t *start, const void *part, size_t size)
{
    return memcpy(start - size, part, size);
}

static int try_write(struct scratch *scratch, struct thread *thread, const struct sample *sample)
{
    uint8_t *start = scratch->headroom + SCRATCH_HEADROOM;
    const uint32_t word_count = sample->stack ? 0 : scratch->word_count;
    const uint8_t *end = start + (size_t)(word_count + word_count % 2) * sizeof(uint32_t);
    struct ring_sample fixed = {
        .record.type = RING_RECORD_SAMPLE,
        .record.generation = scratch->generation,
        .record.thread = thread ? thread_ref(thread, scratch) : 0,
        .record.time = sample->time,
        .weight = sample->weight,
        .subject = sample->subject,
        .kind = (uint8_t)sample->kind,
        .state = (uint8_t)sample->state,
        .word_count = word_count,
    };

    scratch->words[scratch->word_count] = 0;
    if (sample->lock.address) {
        start = prepend(start, &sample->lock, sizeof(sample->lock));
        fixed.parts |= RING_PART_LOCK;
    }
    if (sample->stack) {
        start = prepend(start, &(uint64_t){sample->stack}, sizeof(uint64_t));
        fixed.parts |= RING_PART_STACK;
    }
    if (sample->place) {
        start = prepend(start, sample->place, sizeof(*sample->place));
        fixed.parts |= RING_PART_PLACE;
    }
    if (sample->tally.count) {
        start = prepend(start, &sample->tally, sizeof(sample->tally));
        fixed.parts |= RING_PART_TALLY;
    }
    if (scratch->virtual_thread) {
        start = prepend(start, &scratch->virtual_thread, sizeof(scratch->virtual_thread));
        fixed.parts |= RING_PART_VIRTUAL;
    }
    if (scratch->linked) {
        start = prepend(start, &scratch->link, sizeof(scratch->link));
        fixed.parts |= RING_PART_LINK;
        link_note_sampled(&scratch->link);
    }
    fixed.record.size = (uint32_t)(sizeof(fixed) + (size_t)(end - start));
    return ring_write(ring_file, scratch->cpu, (const struct ring_record *)prepend(start, &fixed, sizeof(fixed)));
}

static void count_shortfall(enum ring_mark mark)
{
    if (mark == RING_MARK_TRUNCATED)
        ring_count(ring_file, RING_COUNTER_STACKS_TRUNCATED, 1);
    else if (mark == RING_MARK_NAMES_FULL)
        ring_count(ring_file, RING_COUNTER_STACKS_UNNAMED, 1);
    else if (mark == RING_MARK_BROKEN || mark == RING_MARK_DEOPTIMIZING || mark == RING_MARK_NO_RULES ||
             mark == RING_MARK_UNKNOWN_CODE || mark == RING_MARK_CONTINUATION)
        ring_count(ring_file, RING_COUNTER_STACKS_UNFINISHED, 1);
}

bool sample_try_write(struct scratch *scratch, struct thread *thread, const struct sample *sample)
{
    count_shortfall(scratch_root_mark(scratch));
    return try_write(scratch, thread, sample) == 0;
}

void sample_write(struct scratch *scratch, struct thread *thread, const struct sample *sample)
{
    if (!sample_try_write(scratch, thread, sample))
        sample_lose(sample->kind, sample->weight);
}

void sample_write_mark(struct thread *thread, enum ring_sample_kind kind, uint64_t weight, enum ring_mark mark)
{
    const struct sample sample = {.kind = kind, .time = ring_now(), .weight = weight};
    struct scratch *scratch = scratch_claim();

    if (!scratch) {
        sample_lose(kind, weight);
        return;
    }
    scratch_mark(scratch, mark);
    sample_write(scratch, thread, &sample);
    scratch_release(scratch);
}

void sample_lose(enum ring_sample_kind kind, uint64_t weight)
{
    atomic_fetch_add_explicit(&lost_weight[kind], weight, memory_order_relaxed);
}

bool sample_rings_are_below(uint64_t eighths)
{
    return ring_used(ring_file) < (uint64_t)ring_file->header.ring_count * ring_file->header.ring_size / 8 * eighths;
}

void sample_flush_lost(void)
{
    for (enum ring_sample_kind kind = 0; kind < RING_SAMPLE_KINDS; kind++) {
        if (atomic_load_explicit(&lost_weight[kind], memory_order_relaxed) && sample_rings_are_below(EIGHTHS_FOR_LOST))
            sample_write_mark(NULL, kind, atomic_exchange(&lost_weight[kind], 0), RING_MARK_LOST);
    }
}

void sample_charge(uint64_t start)
{
    /* Anything much longer than the deepest walk was spent preempted, and cost nothing. */
    const uint64_t longest = NS_PER_MS / 2;
    const uint64_t spent = ring_now() - start;

    ring_count(ring_file, RING_COUNTER_COST_HANDLER_NS, spent < longest ? spent : longest);
}
