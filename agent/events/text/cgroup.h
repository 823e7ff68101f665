/* What a cgroup of either version says of its limits and its use. */
#ifndef AGENT_EVENTS_TEXT_CGROUP_H
#define AGENT_EVENTS_TEXT_CGROUP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* As machine_read_cgroup(). */
typedef bool cgroup_reader(const char *controller, const char *file, char *text, size_t size);

/* As in JFR, -1 is no limit, or not known. Times are in nanoseconds. */
struct cgroup_limits {
    int64_t cpu_period, cpu_quota, cpu_shares;
    int64_t memory_soft, memory, memory_and_swap;
};

struct cgroup_use {
    int64_t periods, throttled_periods, throttled_time;
    int64_t memory, memory_and_swap, memory_failures;
};

/* Return: 1 or 2; 0 if there are no controllers to read. */
int cgroup_version(cgroup_reader *read);

struct cgroup_limits cgroup_read_limits(cgroup_reader *read, int version);
struct cgroup_use cgroup_read_use(cgroup_reader *read, int version);

#endif
