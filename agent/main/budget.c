#include "agent/main/budget.h"

#include "agent/base/say.h"
#include "agent/main/settings.h"
#include "agent/walk/scratch.h"
#include "base/cgroup.h"
#include "base/clock.h"
#include "base/machine.h"

#define TRAP_SHARE 0.5
#define MOST_SLOWDOWN 64.0
/* The exporter spends in bursts, so its cost is averaged over a window; ours over about this long. */
#define AGENT_MEMORY_NS (3.0 * NS_PER_S)
#define CPUS_REREAD_NS (10 * NS_PER_S)

static _Atomic double slowdown = 1;

double budget_slowdown(void)
{
    return atomic_load_explicit(&slowdown, memory_order_relaxed);
}

static double usable_cpus(uint64_t now)
{
    static uint64_t next_reading;
    static double cpus;

    if (now >= next_reading) {
        const double quota = cgroup_cpu_quota();

        cpus = machine_cpus();
        cpus = quota > 0 && quota < cpus ? quota : cpus;
        next_reading = now + CPUS_REREAD_NS;
    }
    return cpus;
}

double budget_trap_cpus(void)
{
    return TRAP_SHARE * usable_cpus(ring_now()) * (double)settings()->budget.cpu_ppm / 1e6;
}

/* What traps have taken lately, in CPUs. Their own ration holds a burst to account. */
static double spent_in_traps(double elapsed)
{
    static uint64_t last_total;
    const uint64_t total = ring_counter(recording, RING_COUNTER_COST_TRAPS_NS);
    const double cpus = (double)(total - last_total) / elapsed;

    last_total = total;
    return cpus < budget_trap_cpus() ? cpus : budget_trap_cpus();
}

/* A cost in CPUs, as it would be with no slowdown, with the past fading out. */
struct average {
    double last_total;
    double cpus;
};

static double update(struct average *average, double total, double elapsed, double memory)
{
    const double recent = total > average->last_total ? (total - average->last_total) / elapsed : 0;

    average->cpus += (recent * budget_slowdown() - average->cpus) * elapsed / (elapsed + memory);
    average->last_total = total;
    return average->cpus;
}

static double counter(enum ring_counter which)
{
    return (double)ring_counter(recording, which);
}

void budget_tend(const struct conf *conf, uint64_t now)
{
    static struct average agent, exporter;
    static uint64_t last;
    static bool said;
    const double elapsed = (double)(now - (last ? last : recording->header.start_time));
    const double agent_total = counter(RING_COUNTER_COST_HANDLER_NS) + counter(RING_COUNTER_COST_THREAD_NS) +
                               counter(RING_COUNTER_SAMPLES_CPU) * BUDGET_SIGNAL_NS;
    const double window = conf->window_ns > AGENT_MEMORY_NS ? (double)conf->window_ns : AGENT_MEMORY_NS;
    double wanted;

    if (elapsed < NS_PER_S / 2.0)
        return;
    if (budget_slowdown() > 1)
        ring_count(recording, RING_COUNTER_BUDGET_LIMITED_NS, (uint64_t)elapsed);
    wanted = update(&agent, agent_total, elapsed, AGENT_MEMORY_NS) +
             update(&exporter, counter(RING_COUNTER_COST_EXPORTER_NS), elapsed, window);
    wanted /= usable_cpus(now) * (double)conf->budget.cpu_ppm / 1e6 - spent_in_traps(elapsed);
    last = now;
    if (wanted >= MOST_SLOWDOWN && !said) {
        say("budget.cpu cannot be met even by sampling %.0f times less often; raise it, lengthen window, or turn "
            "sources off",
            MOST_SLOWDOWN);
        said = true;
    }
    wanted = wanted < MOST_SLOWDOWN ? wanted : MOST_SLOWDOWN;
    atomic_store_explicit(&slowdown, wanted > 1 ? wanted : 1, memory_order_relaxed);
}
