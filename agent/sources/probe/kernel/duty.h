/*
 * Keeping breakpoints within the budget. Each hit traps into the kernel, sampled or not, so no throttle helps.
 *
 * A probe has an allowance of time for traps. While some is left, every hit is counted. When it is gone, the watches of
 * the threads that spent it rest, and wake for a slice of CPU time when it has grown back. The hits of a rest are
 * estimated from the CPU time that the thread used meanwhile, and the hits per CPU time in the slice that follows,
 * once the traps' own time is taken off. If that is much of the slice, what remains cannot be measured: the estimate
 * is then only a lower bound, and the probe is `too_hot`.
 */
#pragma once

#include "agent/jvm/threads/thread.h"
#include "conf/perf_event.h"

/* Of a probe. */
struct trap_allowance {
    uint64_t trap_ns; /* 0 for an event that costs nothing between samples, and so is never limited */
    _Atomic int64_t left_ns;
    _Atomic uint32_t resting;
    _Atomic uint64_t estimated_at, too_hot_at; /* the last time that each happened */
    uint64_t refilled_at, woken_at;
};

enum duty_phase {
    DUTY_COUNTING,
    DUTY_RESTING,
    DUTY_SLICE,
};

/* Of a watch; it starts as zeros. */
struct duty {
    enum duty_phase phase;
    bool too_hot;
    uint32_t signals;     /* in this slice */
    uint64_t paid;        /* the count whose traps have come off the allowance */
    uint64_t spent_ns;    /* since the last rest */
    uint64_t rest_cpu_ns; /* the thread's CPU clock as a rest began; in a slice, how far it went during the rest */
    uint64_t slice_count, slice_running_ns; /* as the slice began */
    double density;                         /* hits for each nanosecond, in the last slice */
    double owed, owed_each;                 /* hits that were not seen, and how many of them each that is takes along */
};

/* These are for the agent's thread. */
void trap_allowance_start(struct trap_allowance *allowance, uint64_t trap_ns, uint64_t now);
void trap_allowance_stop(struct trap_allowance *allowance);

/* Return: whether watches that rest are to wake. */
bool trap_allowance_tend(struct trap_allowance *allowance, uint64_t now);

/* Return: when to tend it next. */
uint64_t trap_allowance_next(const struct trap_allowance *allowance, uint64_t now);

/* The context of the rest is that of one who has claimed the thread's watches. */

/* Pays for the hits so far, and may change the phase. The caller keeps a watch that rests disabled. */
void duty_observe(struct duty *duty, struct trap_allowance *allowance, const struct kernel_reading *reading,
                  const struct thread *thread);
void duty_wake(struct duty *duty, struct trap_allowance *allowance, const struct kernel_reading *reading,
               const struct thread *thread);

/* Return: the weight of a sample of `hits`, with its part of those that were not seen. */
uint64_t duty_weigh(struct duty *duty, uint64_t hits);

/* Each returns the hits that were not seen, and that no sample is to take along any more. */
uint64_t duty_take_owed(struct duty *duty);
uint64_t duty_end(struct duty *duty, struct trap_allowance *allowance, const struct kernel_reading *reading,
                  const struct thread *thread);

/* Signals would drown a slice's measurement. */
static inline uint64_t duty_least_period(const struct duty *duty)
{
    return duty->phase == DUTY_SLICE ? 17 : 1;
}
