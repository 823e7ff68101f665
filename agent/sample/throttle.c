#include "agent/sample/throttle.h"

#include "agent/base/mix.h"
#include "agent/sample/budget.h"
#include "base/clock.h"

#define CERTAIN (1ULL << 32)
/* A burst doubles the threshold with each sixteenth of a second's samples. */
#define DOUBLINGS_PER_SECOND 16.0
#define MOST_DOUBLINGS 26

void throttle_set(struct throttle *throttle, const struct conf_throttle *setting)
{
    atomic_store(&throttle->setting, (int64_t)setting->value * (setting->kind == CONF_THROTTLE_RATE ? -1 : 1));
}

static uint64_t threshold_for(const struct throttle *throttle, double rate, uint64_t now)
{
    const uint64_t due = atomic_load_explicit(&throttle->due, memory_order_relaxed);
    const double ahead = due > now ? (double)(due - now) / NS_PER_S : 0;
    const double doublings = ahead * (rate < DOUBLINGS_PER_SECOND ? rate : DOUBLINGS_PER_SECOND);

    if (doublings >= MOST_DOUBLINGS)
        return throttle->unit << MOST_DOUBLINGS;

    const unsigned whole = (unsigned)doublings;

    return (uint64_t)((double)(throttle->unit << whole) * (1 + doublings - whole)) - throttle->unit;
}

struct pace throttle_pace(const struct throttle *throttle, uint64_t now)
{
    const double setting = (double)atomic_load_explicit(&throttle->setting, memory_order_relaxed);

    if (setting >= 0)
        return (struct pace){.threshold = (uint64_t)(setting * budget_slowdown())};

    const double rate = -setting / budget_slowdown();

    return (struct pace){threshold_for(throttle, rate, now), rate};
}

static void spend(struct throttle *throttle, uint64_t time, uint64_t now)
{
    uint64_t due = atomic_load_explicit(&throttle->due, memory_order_relaxed);

    /* Whoever wins has moved it up to about now. */
    if (due < now)
        (void)atomic_compare_exchange_strong(&throttle->due, &due, now);
    atomic_fetch_add_explicit(&throttle->due, time, memory_order_relaxed);
}

/* Each whole chance has one winning point, anywhere within it: totals come out far closer than by tossing coins. */
static uint32_t points_below(const struct throttle *throttle, uint64_t chances)
{
    const uint64_t whole = chances / CERTAIN;

    return (uint32_t)whole + (chances % CERTAIN > random_below(CERTAIN, whole ^ (uintptr_t)throttle));
}

uint64_t throttle_pick(struct throttle *throttle, uint64_t weight, struct pace pace, uint64_t now)
{
    const uint64_t threshold = pace.threshold;
    const double chance = weight < threshold ? (double)weight / (double)threshold : 1;

    if (pace.rate > 0)
        spend(throttle, (uint64_t)(chance * NS_PER_S / pace.rate), now);
    if (weight >= threshold)
        return weight;

    const uint64_t step = (uint64_t)(chance * CERTAIN);
    const uint64_t before = atomic_fetch_add_explicit(&throttle->chances, step, memory_order_relaxed);

    return threshold * (uint32_t)(points_below(throttle, before + step) - points_below(throttle, before));
}

uint64_t throttle_count(uint64_t weight, uint64_t each, uint64_t seed)
{
    return each && weight > each ? (weight + random_below(each, seed)) / each : 1;
}
