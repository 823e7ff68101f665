#include "base/allowance.h"

#include "base/clock.h"
#include "base/machine.h"

#define REREAD_NS (10 * NS_PER_S)
#define BINDS_FOR_NS (60 * NS_PER_S)
/* Of the time that the group used, in two readings in a row. A burst of threads says little of how large a quota is. */
#define BINDING_SHARE 0.25
/* A group gets its whole quota only while it is busy, so one quiet reading says little. */
#define FADING 0.9
#define LEAST_GIVEN 0.1

static double larger(double a, double b)
{
    return a > b ? a : b;
}

static void weigh(struct allowance *allowance, const struct cgroup_supply *supply, uint64_t now)
{
    const double used = (double)supply->used_time - (double)allowance->last.used_time;
    const double seen = (double)supply->seen_withheld_time - (double)allowance->last.seen_withheld_time;
    const double hidden = (double)supply->withheld_time - (double)allowance->last.withheld_time - seen;
    const bool is_held_up = used > 0 && hidden >= BINDING_SHARE * larger(used, seen);

    if (is_held_up && allowance->was_held_up)
        allowance->withheld_at = now;
    allowance->was_held_up = is_held_up;
    allowance->most_used = larger(used / (double)(now - allowance->read_at), FADING * allowance->most_used);
}

/* Return: in CPUs; 0 unless a hidden quota binds. */
static double hidden_quota(const struct allowance *allowance, uint64_t now)
{
    const bool binds = allowance->withheld_at && now - allowance->withheld_at < BINDS_FOR_NS;

    return binds ? larger(allowance->most_used, LEAST_GIVEN) : 0;
}

static double within(double cpus, double limit)
{
    return limit > 0 && limit < cpus ? limit : cpus;
}

double allowance_cpus(struct allowance *allowance, const char *root, uint64_t now)
{
    if (allowance->read_at && now < allowance->read_at + REREAD_NS)
        return allowance->cpus;

    const struct cgroup_supply supply = cgroup_read_supply(root);

    /* A file that could not be read gives no time at all. */
    if (supply.used_time && allowance->last.used_time)
        weigh(allowance, &supply, now);
    allowance->cpus = within(within(machine_cpus(), supply.quota_cpus), hidden_quota(allowance, now));
    allowance->last = supply;
    allowance->read_at = now;
    return allowance->cpus;
}
