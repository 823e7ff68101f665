#include "agent/sources/probe/kernel/duty.h"

#include "agent/base/mix.h"
#include "agent/sample/budget.h"
#include "agent/sample/source.h"
#include "base/clock.h"

/* What a burst may spend at once: this many seconds' allowance, and no more than the longest. */
#define BURST_SECONDS 60.0
#define LONGEST_BURST_NS (0.6 * NS_PER_S)
#define SLICE_NS (4 * NS_PER_MS)
#define TEND_NS (40 * NS_PER_MS)
#define NOTABLE_NS (200 * NS_PER_US)
/* A trap costs more among real work than it was measured to, which matters once traps take this much of a slice. */
#define MOST_TRAP_SHARE 0.35
/* New threads can keep an allowance spent for ever. The others still get a slice this often, and no more is owed. */
#define LONGEST_REST_NS (2 * NS_PER_S)
#define RECENT_NS (2 * NS_PER_S)

static uint32_t allowances;

/* In CPUs. */
static double cpus_for_each(void)
{
    return budget_trap_cpus() / (allowances ? allowances : 1);
}

static int64_t full_allowance(void)
{
    const double burst = cpus_for_each() * BURST_SECONDS * NS_PER_S;

    return (int64_t)(burst < LONGEST_BURST_NS ? burst : LONGEST_BURST_NS);
}

void trap_allowance_start(struct trap_allowance *allowance, uint64_t trap_ns, uint64_t now)
{
    *allowance = (struct trap_allowance){.trap_ns = trap_ns, .refilled_at = now, .woken_at = now};
    allowances += trap_ns != 0;
    atomic_store(&allowance->left_ns, full_allowance());
}

void trap_allowance_stop(struct trap_allowance *allowance)
{
    allowances -= allowance->trap_ns != 0;
    allowance->trap_ns = 0;
}

bool trap_allowance_tend(struct trap_allowance *allowance, uint64_t now)
{
    if (!allowance->trap_ns || now <= allowance->refilled_at)
        return false;

    const int64_t earned = (int64_t)((double)(now - allowance->refilled_at) * cpus_for_each());
    const int64_t room = full_allowance() - atomic_load(&allowance->left_ns);

    allowance->refilled_at = now;
    atomic_fetch_add(&allowance->left_ns, earned < room ? earned : room);
    if (atomic_load(&allowance->resting) && atomic_load(&allowance->left_ns) < 0 &&
        now - allowance->woken_at < LONGEST_REST_NS)
        return false;
    allowance->woken_at = now;
    if (atomic_load(&allowance->left_ns) < -full_allowance())
        atomic_store(&allowance->left_ns, -full_allowance());
    return atomic_load(&allowance->resting) != 0;
}

uint64_t trap_allowance_next(const struct trap_allowance *allowance, uint64_t now)
{
    const bool scarce = atomic_load(&allowance->resting) || now - atomic_load(&allowance->estimated_at) < RECENT_NS;

    /* At odd times, so that slices do not keep in step with the application. */
    return allowance->trap_ns && scarce ? now + TEND_NS / 2 + random_below(TEND_NS, now) : SOURCE_IDLE;
}

static uint64_t cpu_time_rested(const struct duty *duty, const struct thread *thread)
{
    const uint64_t now = thread_cpu_time(thread);

    return now > duty->rest_cpu_ns ? now - duty->rest_cpu_ns : 0;
}

static void pay(struct duty *duty, struct trap_allowance *allowance, uint64_t count)
{
    const uint64_t cost = (count - duty->paid) * allowance->trap_ns;

    duty->paid = count;
    duty->spent_ns += cost;
    atomic_fetch_sub(&allowance->left_ns, (int64_t)cost);
    ring_count(ring_file, RING_COUNTER_COST_TRAPS_NS, cost);
}

/* Over the slice, or over the watch's whole life if it has had none. */
static void measure(struct duty *duty, struct trap_allowance *allowance, const struct kernel_reading *reading)
{
    const double hits = (double)(reading->count - duty->slice_count);
    const double running = (double)(reading->running_ns - duty->slice_running_ns);
    const double overhead = hits * (double)allowance->trap_ns + duty->signals * BUDGET_SIGNAL_NS;

    duty->too_hot = overhead > running * MOST_TRAP_SHARE;
    duty->density = hits / (duty->too_hot ? running * (1 - MOST_TRAP_SHARE) : running - overhead);
    atomic_store(duty->too_hot ? &allowance->too_hot_at : &allowance->estimated_at, ring_now());
}

static void end_slice(struct duty *duty, struct trap_allowance *allowance, const struct kernel_reading *reading)
{
    measure(duty, allowance, reading);
    duty->phase = DUTY_COUNTING;
    duty->owed += duty->density * (double)duty->rest_cpu_ns;
    duty->owed_each = duty->owed / (double)(reading->count - duty->slice_count + 1);
}

void duty_observe(struct duty *duty, struct trap_allowance *allowance, const struct kernel_reading *reading,
                  const struct thread *thread)
{
    if (!allowance->trap_ns)
        return;
    pay(duty, allowance, reading->count);
    if (duty->phase == DUTY_SLICE && reading->running_ns - duty->slice_running_ns >= SLICE_NS)
        end_slice(duty, allowance, reading);
    if (duty->phase == DUTY_COUNTING && duty->spent_ns >= NOTABLE_NS && atomic_load(&allowance->left_ns) < 0) {
        /* The thread may end before its first slice. */
        if (duty->density == 0 && reading->running_ns > duty->slice_running_ns)
            measure(duty, allowance, reading);
        duty->phase = DUTY_RESTING;
        duty->rest_cpu_ns = thread_cpu_time(thread);
        atomic_fetch_add(&allowance->resting, 1);
    }
}

void duty_wake(struct duty *duty, struct trap_allowance *allowance, const struct kernel_reading *reading,
               const struct thread *thread)
{
    duty->phase = DUTY_SLICE;
    duty->signals = 0;
    duty->spent_ns = 0;
    duty->rest_cpu_ns = cpu_time_rested(duty, thread);
    duty->slice_count = reading->count;
    duty->slice_running_ns = reading->running_ns;
    atomic_fetch_sub(&allowance->resting, 1);
}

uint64_t duty_weigh(struct duty *duty, uint64_t hits)
{
    const double wanted = (double)hits * duty->owed_each;
    const uint64_t unseen = (uint64_t)(wanted < duty->owed ? wanted : duty->owed);

    duty->signals++;
    duty->owed -= (double)unseen;
    duty->too_hot &= unseen > 0 || duty->phase != DUTY_COUNTING;
    return hits + unseen;
}

uint64_t duty_take_owed(struct duty *duty)
{
    const uint64_t owed = (uint64_t)duty->owed;

    duty->owed = 0;
    return owed;
}

uint64_t duty_end(struct duty *duty, struct trap_allowance *allowance, const struct kernel_reading *reading,
                  const struct thread *thread)
{
    pay(duty, allowance, reading->count);
    if (duty->phase == DUTY_RESTING)
        duty_wake(duty, allowance, reading, thread);
    if (duty->phase == DUTY_SLICE)
        duty->owed += duty->density * (double)duty->rest_cpu_ns;
    return duty_take_owed(duty);
}
