/*
 * Where in its period a thread is sampled. Each draw is uniform, but successive ones spread evenly, so that the total
 * of many threads that each last a fraction of a period comes out far closer than by independent chances.
 * Context: any.
 */
#pragma once

#include <stdatomic.h>

#include "agent/base/mix.h"
#include "base/clock.h"

/* Two irrational fractions of 2^64. Sequences that decide about the same thread must differ in their step. */
#define PHASE_STEP_GOLDEN 0x9e3779b97f4a7c15ULL
#define PHASE_STEP_ROOT_2 0x6a09e667f3bcc909ULL

struct phases {
    uint64_t step;
    _Atomic uint64_t position;
};

static inline void phases_shuffle(struct phases *phases)
{
    atomic_store(&phases->position, random_below(UINT64_MAX, mix(ring_now(), phases->step)));
}

static inline uint64_t phase_below(struct phases *phases, uint64_t limit)
{
    const uint64_t position = atomic_fetch_add_explicit(&phases->position, phases->step, memory_order_relaxed);

    return (uint64_t)(((unsigned __int128)position * limit) >> 64);
}
