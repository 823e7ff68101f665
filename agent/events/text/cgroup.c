#include "agent/events/text/cgroup.h"

#include <stdlib.h>
#include <string.h>

#include "ring/clock.h"

/* Version 1 spells "no limit" as a number near 2^63. */
#define NO_LIMIT_FROM (INT64_C(1) << 61)

enum {
    FILE_SIZE = 1024,
};

static int64_t number(const char *text)
{
    char *rest;
    const int64_t value = strtoll(text, &rest, 10);

    return rest != text && value >= 0 && value < NO_LIMIT_FROM ? value : -1;
}

static int64_t number_in(cgroup_reader *read, const char *controller, const char *file)
{
    char text[64];

    return read(controller, file, text, sizeof(text)) ? number(text) : -1;
}

/* `key` ends with its space. */
static int64_t number_after(const char *text, const char *key)
{
    for (const char *at = text; (at = strstr(at, key)); at++)
        if (at == text || at[-1] == '\n')
            return number(at + strlen(key));
    return -1;
}

static int64_t from_microseconds(int64_t time)
{
    return time >= 0 && time < INT64_MAX / (int64_t)NS_PER_US ? time * (int64_t)NS_PER_US : -1;
}

static int64_t sum(int64_t a, int64_t b)
{
    return a >= 0 && b >= 0 ? a + b : -1;
}

/* Container runtimes spread the shares, 2 to 262144, over the weights, 1 to 10000. */
static int64_t shares_of(int64_t weight)
{
    return weight >= 1 && weight <= 10000 ? 2 + (weight - 1) * 262142 / 9999 : -1;
}

int cgroup_version(cgroup_reader *read)
{
    char text[FILE_SIZE];

    /* A hybrid system has both, with the controllers in version 1. */
    if (read("cpu", "cpu.stat", text, sizeof(text)) || read("memory", "memory.usage_in_bytes", text, sizeof(text)))
        return 1;
    return read("", "cpu.stat", text, sizeof(text)) ? 2 : 0;
}

struct cgroup_limits cgroup_read_limits(cgroup_reader *read, int version)
{
    char text[64];

    if (version == 1)
        return (struct cgroup_limits){
            .cpu_period = from_microseconds(number_in(read, "cpu", "cpu.cfs_period_us")),
            .cpu_quota = from_microseconds(number_in(read, "cpu", "cpu.cfs_quota_us")),
            .cpu_shares = number_in(read, "cpu", "cpu.shares"),
            .memory_soft = number_in(read, "memory", "memory.soft_limit_in_bytes"),
            .memory = number_in(read, "memory", "memory.limit_in_bytes"),
            .memory_and_swap = number_in(read, "memory", "memory.memsw.limit_in_bytes"),
        };
    if (!read("", "cpu.max", text, sizeof(text)))
        text[0] = '\0';

    const int64_t memory = number_in(read, "", "memory.max");
    const int64_t low = number_in(read, "", "memory.low");

    return (struct cgroup_limits){
        .cpu_period = from_microseconds(number(text + strcspn(text, " "))),
        .cpu_quota = from_microseconds(number(text)),
        .cpu_shares = shares_of(number_in(read, "", "cpu.weight")),
        .memory_soft = low > 0 ? low : -1,
        .memory = memory,
        .memory_and_swap = sum(memory, number_in(read, "", "memory.swap.max")),
    };
}

struct cgroup_use cgroup_read_use(cgroup_reader *read, int version)
{
    char text[FILE_SIZE];
    struct cgroup_use use;

    if (!read(version == 1 ? "cpu" : "", "cpu.stat", text, sizeof(text)))
        text[0] = '\0';
    use.periods = number_after(text, "nr_periods ");
    use.throttled_periods = number_after(text, "nr_throttled ");
    if (version == 1) {
        use.throttled_time = number_after(text, "throttled_time ");
        use.memory = number_in(read, "memory", "memory.usage_in_bytes");
        use.memory_and_swap = number_in(read, "memory", "memory.memsw.usage_in_bytes");
        use.memory_failures = number_in(read, "memory", "memory.failcnt");
    } else {
        use.throttled_time = from_microseconds(number_after(text, "throttled_usec "));
        use.memory = number_in(read, "", "memory.current");
        use.memory_and_swap = sum(use.memory, number_in(read, "", "memory.swap.current"));
        use.memory_failures = read("", "memory.events", text, sizeof(text)) ? number_after(text, "max ") : -1;
    }
    return use;
}
