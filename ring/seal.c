#include "ring/seal.h"

#include <string.h>

#include "ring/ring.h"

bool ring_seal_pending(const struct ring_file *file, struct ring_seal *previous, struct ring_seal *pending)
{
    const struct ring_seals *seals = file->seals;
    const uint64_t stored = atomic_load(&seals->stored);

    *previous = seals->slots[stored % 2];
    previous->number = stored;
    ring_release(file, previous->heads);
    if (atomic_load(&seals->published) != stored + 1)
        return false;
    *pending = seals->slots[(stored + 1) % 2];
    pending->number = stored + 1;
    return true;
}

void ring_seal_begin(const struct ring_file *file, const struct ring_seal *previous, struct ring_seal *seal)
{
    memset(seal, 0, sizeof(*seal));
    seal->number = previous->number + 1;
    seal->cpu_period_ns = atomic_load(&file->state->cpu_period_ns);
    seal->wall_period_ns = atomic_load(&file->state->wall_period_ns);
    ring_heads(file, seal->heads);
    for (size_t i = 0; i < RING_MAX_COUNTERS; i++)
        seal->counters[i] = atomic_load_explicit(&file->counters[i], memory_order_relaxed);
}

void ring_seal_publish(const struct ring_file *file, const struct ring_seal *seal)
{
    file->seals->slots[seal->number % 2] = *seal;
    atomic_store(&file->seals->published, seal->number);
}

void ring_seal_finish(const struct ring_file *file, const struct ring_seal *seal)
{
    /* In this order: once a tail has moved, the window can no longer be made again. */
    atomic_store(&file->seals->stored, seal->number);
    ring_release(file, seal->heads);
}
