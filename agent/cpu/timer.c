/*
 * A timer on each thread's CPU clock.
 *
 * The kernel looks at such timers only on its tick, so each tick that finds a thread running is one chance to sample
 * it, and stands for one tick of CPU time. A timer of random phase weighs all those chances fairly but the first,
 * which for a thread that lives a millisecond is the only one. The first tick is therefore sampled apart: with the
 * probability of any other tick, and with the weight that makes up for it.
 *
 * On a busy machine that is not enough: the scheduler switches threads on ticks, so a short one tends to start just
 * after one and to end before the next. What short threads really used is known when they end, and the difference
 * from their samples is made up by later first-tick samples.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/core/say.h"
#include "agent/cpu/cpu.h"
#include "agent/cpu/engine.h"
#include "agent/cpu/interrupt.h"
#include "agent/record/mix.h"
#include "agent/record/sample.h"
#include "base/machine.h"
#include "ring/clock.h"

#define OVERDUE_NS (100 * NS_PER_MS)

enum {
    THREADS_PER_LOOK = 16,
    SHORT_LIFE_TICKS = 8,
    MOST_CORRECTION = 4, /* as a factor of a sample's weight */
    MOST_ARREARS = 32,   /* in samples; beyond it, no tick is finding such threads at all */
};

static uint64_t tick_ns;
static uint64_t births;         /* CPU time from threads' starts that is not yet written */
static _Atomic int64_t arrears; /* CPU time of short threads, less the weight of their samples */

static int start(void)
{
    struct timespec resolution;

    tick_ns = clock_getres(CLOCK_MONOTONIC_COARSE, &resolution) == 0 ? (uint64_t)resolution.tv_nsec : 4 * NS_PER_MS;
    return 0;
}

static uint64_t chance(const struct thread *thread, uint64_t limit)
{
    return random_below(limit, mix(ring_now(), (uint64_t)thread->tid));
}

static int arm_periodic(struct thread *thread, uint64_t expiry, uint64_t period)
{
    thread->cpu.period = period;
    thread->cpu.weight = period;
    thread->cpu.expiry = expiry;
    return thread_timer_arm(thread, TIMER_FOR_CPU, TIMER_ABSTIME, expiry, period);
}

static int arm_at_random(struct thread *thread, uint64_t period)
{
    return arm_periodic(thread, clock_ns(thread_cpu_clock(thread->tid)) + NEXT_TICK_NS + chance(thread, period),
                        period);
}

/* A thread's first tens of microseconds pass before any timer can fire. Return: how long this one's were. */
static uint64_t account_for_birth(void)
{
    const uint64_t used = clock_ns(CLOCK_THREAD_CPUTIME_ID) + NEXT_TICK_NS;

    births += used;
    if (births >= cpu_period()) {
        sample_write_mark(NULL, RING_SAMPLE_CPU, births, RING_MARK_BEFORE_SAMPLING);
        births = 0;
    }
    return used;
}

static int attach(struct thread *thread, bool own)
{
    const uint64_t period = cpu_period();
    const int err = thread_timer_create(thread, TIMER_FOR_CPU);

    if (err)
        return err;
    thread->cpu.from_birth = own;
    thread->cpu.sampled = own ? account_for_birth() : 0;
    thread->cpu.masked = false;
    thread->cpu.fresh = own && chance(thread, period) >= tick_ns;
    if (!own || thread->cpu.fresh)
        return arm_at_random(thread, period);
    thread->cpu.period = 0;
    thread->cpu.expiry = 0;
    thread->cpu.weight = period > tick_ns ? period : tick_ns;
    return thread_timer_arm(thread, TIMER_FOR_CPU, 0, NEXT_TICK_NS, 0);
}

static void detach(struct thread *thread)
{
    const uint64_t used = thread->cpu.from_birth ? clock_ns(thread_cpu_clock(thread->tid)) : 0;
    const int64_t limit = (int64_t)(MOST_ARREARS * (cpu_period() + tick_ns));

    thread_timer_delete(thread, TIMER_FOR_CPU);
    thread->cpu.from_birth = false;
    if (!used || used >= SHORT_LIFE_TICKS * tick_ns)
        return;
    if (atomic_fetch_add(&arrears, (int64_t)(used - thread->cpu.sampled)) > limit) {
        atomic_fetch_sub(&arrears, limit);
        sample_write_mark(NULL, RING_SAMPLE_CPU, (uint64_t)limit, RING_MARK_RAN_BRIEFLY);
    }
}

static uint64_t with_arrears(uint64_t weight)
{
    const int64_t most = (int64_t)(weight * (MOST_CORRECTION - 1));
    const int64_t least = (int64_t)(weight / MOST_CORRECTION - weight);
    int64_t correction = atomic_load(&arrears);

    correction = correction < most ? correction : most;
    correction = correction > least ? correction : least;
    atomic_fetch_sub(&arrears, correction);
    return weight + (uint64_t)correction;
}

uint64_t timer_engine_expired(struct thread *thread, uint32_t overruns)
{
    const uint64_t wanted = cpu_period();
    const uint64_t period = thread->cpu.period;
    uint64_t weight = thread->cpu.weight + overruns * period;

    if (!wanted)
        return 0;
    if (!period) {
        thread->cpu.sampled += weight;
        (void)arm_at_random(thread, wanted);
        return with_arrears(weight);
    }
    /* This thread lost the draw for its first tick. */
    if (thread->cpu.fresh && thread->cpu.expiry < tick_ns && clock_ns(CLOCK_THREAD_CPUTIME_ID) < tick_ns)
        weight = 0;
    thread->cpu.fresh = false;
    thread->cpu.sampled += weight;
    thread->cpu.expiry += (overruns + 1ULL) * period;
    /* Each thread takes up a new period by itself, counting on from this expiry, so that no time is lost or doubled. */
    if (wanted != period)
        (void)arm_periodic(thread, thread->cpu.expiry - period + wanted, wanted);
    return weight;
}

static bool blocks_our_signal(const struct thread *thread)
{
    static const char key[] = "\nSigBlk:";
    char status[4096];
    char path[48];
    const char *mask;

    (void)snprintf(path, sizeof(path), "/proc/self/task/%d/status", thread->tid);
    mask = machine_read(path, status, sizeof(status)) ? strstr(status, key) : NULL;
    return mask && strtoull(mask + strlen(key), NULL, 16) >> (interrupt_timer_signal() - 1) & 1;
}

/* A thread that blocks the signal cannot be sampled, but its time still belongs in the total. */
static void account_if_masked(struct thread *thread)
{
    static bool said;
    const uint64_t expiry = thread->cpu.expiry;
    const uint64_t used = clock_ns(thread_cpu_clock(thread->tid));

    /* Our handler blocks the signal too, but it moves the expiry on at once. */
    if (used < expiry + OVERDUE_NS || !blocks_our_signal(thread) || thread->cpu.expiry != expiry)
        return;
    /* Arming it anew clears the overruns, which would count this time again if the mask were lifted. */
    (void)arm_at_random(thread, cpu_period());
    sample_write_mark(thread, RING_SAMPLE_CPU, used - expiry, RING_MARK_SIGNALS_BLOCKED);
    ring_count(recording, RING_COUNTER_THREADS_UNSAMPLED, !thread->cpu.masked);
    thread->cpu.masked = true;
    if (!said)
        say("thread %d blocks signal %d, so its CPU time has no stacks and shows as %s; have the native code that "
            "masks "
            "signals leave that one out",
            thread->tid, interrupt_timer_signal(), ring_mark_name(RING_MARK_SIGNALS_BLOCKED));
    said = true;
}

static void tend(void)
{
    static uint32_t cursor;
    const uint32_t slots = threads_slot_count();

    for (uint32_t i = 0; i < slots && i < THREADS_PER_LOOK; i++) {
        struct thread *thread = thread_slot(cursor++ % slots);

        if (thread->tid && atomic_load(&thread->cpu.timer) != THREAD_NO_TIMER)
            account_if_masked(thread);
    }
}

const struct engine timer_engine = {
    .id = RING_ENGINE_TIMER, .start = start, .tend = tend, .attach = attach, .detach = detach};
