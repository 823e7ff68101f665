/*
 * A timer on each thread's CPU clock. Each period of a thread's time is sampled at one point, chosen without bias.
 *
 * The kernel looks at such timers only on its tick, so each tick that finds a thread running is one chance to sample
 * it, and stands for one tick of CPU time. A periodic timer weighs those chances fairly once the thread has run for a
 * tick, but a thread that lives a millisecond never gets that far. So young threads are sampled apart: a share of them
 * is drawn, and these are sampled on every tick, with the weight that makes up for the others.
 *
 * On a busy machine that is not enough: the scheduler switches threads on ticks, so a short one tends to start just
 * after one and to end before the next. What short threads really used is known when they end, and the difference
 * from their samples is made up, a little at a time, by the samples of later short threads.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/base/say.h"
#include "agent/sample/interrupt.h"
#include "agent/sample/sample.h"
#include "agent/sources/cpu/engine.h"
#include "agent/sources/cpu/phase.h"
#include "agent/sources/cpu/untimed.h"
#include "base/clock.h"
#include "base/machine.h"

#define OVERDUE_NS (100 * NS_PER_MS)

enum {
    THREADS_PER_LOOK = 16,
    SHORT_LIFE_TICKS = 8,
    SHORT_LIFE_PERIODS = 3,
    MOST_CORRECTION = 4, /* as a factor of a sample's weight */
    ARREARS_SPREAD = 32, /* in samples; else a thread's first would take all, and its start would weigh more */
    MOST_ARREARS = 64,   /* in samples; beyond it, no tick is finding such threads at all */
};

static uint64_t tick_ns;
static uint64_t births;         /* CPU time from threads' starts that is not yet written */
static _Atomic int64_t arrears; /* CPU time of short threads, less the weight of their samples */
static struct phases points = {.step = PHASE_STEP_GOLDEN};
static struct phases draws = {.step = PHASE_STEP_ROOT_2};

/* What no later sample was there to make up. */
static void stop(void)
{
    const int64_t left = atomic_exchange(&arrears, 0);

    if (left > (int64_t)cpu_period())
        sample_write_mark(NULL, RING_SAMPLE_CPU, (uint64_t)left, RING_MARK_RAN_BRIEFLY);
}

static uint64_t short_life(void)
{
    const uint64_t by_period = SHORT_LIFE_PERIODS * cpu_period();

    return by_period > SHORT_LIFE_TICKS * tick_ns ? by_period : SHORT_LIFE_TICKS * tick_ns;
}

static void plan_period(struct thread *thread, uint64_t from, uint64_t period)
{
    thread->cpu.period = period;
    thread->cpu.covered = from;
    thread->cpu.expiry = from + phase_below(&points, period);
}

static void pass_periods(struct thread *thread, uint64_t count)
{
    thread->cpu.covered += count * thread->cpu.period;
    thread->cpu.expiry += count * thread->cpu.period;
}

static int arm(struct thread *thread)
{
    if (thread->cpu.every_tick)
        return thread_timer_arm(thread, TIMER_FOR_CPU, 0, NEXT_TICK_NS, 0);
    return thread_timer_arm(thread, TIMER_FOR_CPU, TIMER_ABSTIME, thread->cpu.expiry, thread->cpu.period);
}

static int arm_from_now(struct thread *thread)
{
    plan_period(thread, thread_cpu_time(thread) + NEXT_TICK_NS, cpu_period());
    return arm(thread);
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

static int start_timer(struct thread *thread, bool own)
{
    const int err = thread_timer_create(thread, TIMER_FOR_CPU);

    if (err)
        return err;
    thread->cpu.untimed = false;
    thread->cpu.from_birth = own;
    thread->cpu.sampled = own ? account_for_birth() : 0;
    thread->cpu.every_tick = own && phase_below(&draws, cpu_period()) < tick_ns;
    return arm_from_now(thread);
}

static int start_timer_late(struct thread *thread)
{
    return start_timer(thread, false);
}

static int attach(struct thread *thread, bool own)
{
    const int err = start_timer(thread, own);

    thread->cpu.masked = false;
    /* These two mean that the thread has just ended. */
    if (!err || err == -ESRCH || err == -EINVAL)
        return err;
    thread_timer_delete(thread, TIMER_FOR_CPU);
    untimed_add(thread, err);
    return 0;
}

static void add_to_arrears(int64_t difference)
{
    const int64_t limit = (int64_t)(MOST_ARREARS * (cpu_period() + tick_ns));

    if (atomic_fetch_add(&arrears, difference) > limit) {
        atomic_fetch_sub(&arrears, limit);
        sample_write_mark(NULL, RING_SAMPLE_CPU, (uint64_t)limit, RING_MARK_RAN_BRIEFLY);
    }
}

static enum ring_mark why_overdue(const struct thread *thread)
{
    if (!interrupt_timer_signal())
        return RING_MARK_NO_TIMER;
    return thread->cpu.masked ? RING_MARK_SIGNALS_BLOCKED : RING_MARK_RAN_BRIEFLY;
}

static void detach(struct thread *thread)
{
    const bool timed = atomic_load(&thread->cpu.timer) != THREAD_NO_TIMER;
    const uint64_t used = timed ? thread_cpu_time(thread) : 0;

    thread_timer_delete(thread, TIMER_FOR_CPU);
    if (thread->cpu.untimed)
        untimed_settle(thread);
    else if (thread->cpu.from_birth && used && used < short_life())
        add_to_arrears((int64_t)(used - thread->cpu.sampled));
    else if (used > thread->cpu.expiry + SHORT_LIFE_TICKS * tick_ns)
        sample_write_mark(thread, RING_SAMPLE_CPU, used - thread->cpu.covered, why_overdue(thread));
    thread->cpu.from_birth = false;
    thread->cpu.untimed = false;
}

static uint64_t with_arrears(uint64_t weight)
{
    const int64_t most = (int64_t)(weight * (MOST_CORRECTION - 1));
    const int64_t least = (int64_t)(weight / MOST_CORRECTION - weight);
    int64_t correction = atomic_load(&arrears) / ARREARS_SPREAD;

    correction = correction < most ? correction : most;
    correction = correction > least ? correction : least;
    atomic_fetch_sub(&arrears, correction);
    return weight + (uint64_t)correction;
}

/* Its periodic timer is kept on paper meanwhile, and takes over once the thread has run for a tick. */
static uint64_t weigh_drawn(struct thread *thread, uint64_t used)
{
    const uint64_t period = thread->cpu.period;

    thread->cpu.every_tick = used < tick_ns;
    if (thread->cpu.every_tick && thread->cpu.expiry <= used)
        pass_periods(thread, (used - thread->cpu.expiry) / period + 1);
    (void)arm(thread);
    if (!thread->cpu.every_tick)
        return 0;
    return period > tick_ns ? period : tick_ns;
}

static uint64_t weigh_periodic(struct thread *thread, uint32_t overruns, uint64_t wanted)
{
    const uint64_t weight = (overruns + 1ULL) * thread->cpu.period;

    pass_periods(thread, overruns + 1ULL);
    /* A sample weighs for the rest of its period too, so a new period starts where that ends, and not at the sample. */
    if (wanted != thread->cpu.period) {
        plan_period(thread, thread->cpu.covered, wanted);
        (void)arm(thread);
    }
    return weight;
}

static uint64_t expired(struct thread *thread, uint32_t overruns)
{
    const uint64_t wanted = cpu_period();
    const bool drawn = thread->cpu.every_tick;
    const bool may_be_short = thread->cpu.from_birth && (drawn || thread->cpu.expiry < short_life());
    const uint64_t used = may_be_short ? clock_ns(CLOCK_THREAD_CPUTIME_ID) : UINT64_MAX;
    uint64_t weight;

    if (!wanted)
        return 0;
    weight = drawn ? weigh_drawn(thread, used) : weigh_periodic(thread, overruns, wanted);
    /* The threads that were drawn stand for all the young. */
    if (!weight || (!drawn && used < tick_ns))
        return 0;
    thread->cpu.sampled += weight;
    return used < short_life() ? with_arrears(weight) : weight;
}

static int start(void)
{
    struct timespec resolution;

    tick_ns = clock_getres(CLOCK_MONOTONIC_COARSE, &resolution) == 0 ? (uint64_t)resolution.tv_nsec : 4 * NS_PER_MS;
    phases_shuffle(&points);
    phases_shuffle(&draws);
    interrupt_hooks.expired = expired;
    return 0;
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
    const uint64_t covered = thread->cpu.covered;
    const uint64_t used = thread_cpu_time(thread);

    /* Our handler blocks the signal too, but it moves the expiry on at once. */
    if (used < expiry + OVERDUE_NS || !blocks_our_signal(thread) || thread->cpu.expiry != expiry)
        return;
    /* Arming it anew clears the overruns, which would count this time again if the mask were lifted. */
    thread->cpu.every_tick = false;
    (void)arm_from_now(thread);
    sample_write_mark(thread, RING_SAMPLE_CPU, used - covered, RING_MARK_SIGNALS_BLOCKED);
    ring_count(ring_file, RING_COUNTER_THREADS_UNSAMPLED, !thread->cpu.masked);
    thread->cpu.masked = true;
    if (!said)
        say("thread %d blocks signal %d, so its CPU time has no stacks and shows as %s; have the native code that "
            "masks signals leave that one out",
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
    untimed_tend(start_timer_late);
}

const struct engine timer_engine = {
    .id = RING_ENGINE_TIMER, .start = start, .tend = tend, .stop = stop, .attach = attach, .detach = detach};
