#include "agent/sample/budget.h"

#include "agent/base/say.h"
#include "agent/walk/scratch.h"
#include "base/allowance.h"
#include "base/clock.h"
#include "ring/control.h"

#define TRAP_SHARE 0.5
#define EXPORTER_SHARE 0.5
/* The exporter spends in bursts, so its cost is averaged over a window; ours over about this long. */
#define AGENT_MEMORY_NS (3.0 * NS_PER_S)

enum {
    CHORES_SPARED_UNTIL = 4,
    MOST_CHORE_SLOWDOWN = 4, /* the agent's thread must still renew its heartbeat each second */
    MOST_WINDOW_STRETCH = 4,
    UNSTRETCHED_WINDOWS = 4, /* each has one snapshot, and it takes that many to name a leak in a JVM that dies young */
};

static _Atomic double slowdown = 1;
static double share; /* of the usable CPUs */

double budget_slowdown(void)
{
    return atomic_load_explicit(&slowdown, memory_order_relaxed);
}

uint64_t budget_chore_slowdown(void)
{
    const uint64_t factor = (uint64_t)(budget_slowdown() / CHORES_SPARED_UNTIL) + 1;

    return factor < MOST_CHORE_SLOWDOWN ? factor : MOST_CHORE_SLOWDOWN;
}

static double usable_cpus(uint64_t now)
{
    static struct allowance allowance;

    return allowance_cpus(&allowance, "", now);
}

void budget_configure(const struct conf *conf)
{
    share = (double)conf->budget.cpu_ppm / 1e6;
}

double budget_trap_cpus(void)
{
    return TRAP_SHARE * usable_cpus(ring_now()) * share;
}

static double update(struct budget_average *average, uint64_t total, double slowed, double elapsed, double memory)
{
    const double recent = total > average->last_total ? (double)(total - average->last_total) / elapsed : 0;

    average->cpus += (recent * slowed - average->cpus) * elapsed / (elapsed + memory);
    average->last_total = total;
    return average->cpus;
}

double budget_weigh(struct budget *budget, const struct budget_reading *reading)
{
    const double elapsed = (double)reading->elapsed_ns;
    const double window = reading->window_ns > AGENT_MEMORY_NS ? (double)reading->window_ns : AGENT_MEMORY_NS;
    const double traps = (double)(reading->traps_ns - budget->last_traps_ns) / elapsed;
    /* The traps' own allowance holds a burst to account. */
    const double most_traps = TRAP_SHARE * reading->allowed_cpus;
    double wanted = update(&budget->agent, reading->agent_ns, reading->slowdown, elapsed, AGENT_MEMORY_NS) +
                    update(&budget->exporter, reading->exporter_ns, reading->slowdown, elapsed, window);

    budget->last_traps_ns = reading->traps_ns;
    wanted /= reading->allowed_cpus - (traps < most_traps ? traps : most_traps);
    wanted = wanted < BUDGET_MOST_SLOWDOWN ? wanted : BUDGET_MOST_SLOWDOWN;
    return wanted > 1 ? wanted : 1;
}

uint32_t budget_stretch(struct budget *budget, const struct budget_reading *reading)
{
    if (reading->windows > budget->windows) {
        const double each =
            (double)(reading->exporter_ns - budget->exporter_ns) / (double)(reading->windows - budget->windows);

        /* A mean, since a window's cost may be counted just before or just after this reading. */
        budget->window_cost_ns = (budget->window_cost_ns + each) / 2;
        budget->windows = reading->windows;
        budget->exporter_ns = reading->exporter_ns;
    }

    if (reading->windows < UNSTRETCHED_WINDOWS)
        return 1;

    const double wanted =
        1 + budget->window_cost_ns / (EXPORTER_SHARE * reading->allowed_cpus * (double)reading->window_ns);

    return wanted < MOST_WINDOW_STRETCH ? (uint32_t)wanted : MOST_WINDOW_STRETCH;
}

/* Even an empty window has a cost, which no slowdown of sampling lessens. A length that the user chose stands. */
static uint32_t stretch_window(const struct conf *conf, struct budget *budget, const struct budget_reading *reading)
{
    const uint32_t wanted = budget_stretch(budget, reading);
    const uint32_t stretch = wanted > 1 && conf_level_of(conf, "window") == CONF_LEVEL_DEFAULT ? wanted : 1;

    if (atomic_exchange(&ring_file->state->window_stretch, stretch) > stretch)
        ring_bell(&ring_file->state->exporter_bell);
    return stretch;
}

void budget_tend(const struct conf *conf, uint64_t now)
{
    static struct budget budget;
    static uint64_t last;
    static bool said;
    struct budget_reading reading = {
        .elapsed_ns = now - (last ? last : ring_file->header.start_time),
        .agent_ns = ring_counter(ring_file, RING_COUNTER_COST_HANDLER_NS) +
                    ring_counter(ring_file, RING_COUNTER_COST_THREAD_NS) +
                    ring_counter(ring_file, RING_COUNTER_SAMPLES_CPU) * (uint64_t)BUDGET_SIGNAL_NS,
        .exporter_ns = ring_counter(ring_file, RING_COUNTER_COST_EXPORTER_NS),
        .traps_ns = ring_counter(ring_file, RING_COUNTER_COST_TRAPS_NS),
        .window_ns = conf->window_ns,
        .windows = atomic_load(&ring_file->seals->published),
        .slowdown = budget_slowdown(),
    };

    if (reading.elapsed_ns < NS_PER_S / 2)
        return;
    last = now;
    reading.allowed_cpus = usable_cpus(now) * (double)conf->budget.cpu_ppm / 1e6;
    reading.window_ns *= stretch_window(conf, &budget, &reading);
    if (reading.slowdown > 1)
        ring_count(ring_file, RING_COUNTER_BUDGET_LIMITED_NS, reading.elapsed_ns);
    atomic_store_explicit(&slowdown, budget_weigh(&budget, &reading), memory_order_relaxed);
    if (budget_slowdown() >= BUDGET_MOST_SLOWDOWN && !said) {
        say("budget.cpu cannot be met even by sampling %.0f times less often; raise it, or turn sources off",
            BUDGET_MOST_SLOWDOWN);
        said = true;
    }
}
