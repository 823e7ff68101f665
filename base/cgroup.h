/*
 * What the process's cgroup, of either version, says of its limits and its use. A limit is the tightest of the group's
 * and its parents', as far as they are visible. `root` is where /proc and /sys are: "" but in tests.
 */
#pragma once

#include <limits.h>
#include <stddef.h>
#include <stdint.h>

/* As in JFR, -1 is no limit, or not known. Times are in nanoseconds. */
struct cgroup_limits {
    int64_t cpu_period, cpu_quota, cpu_shares;
    int64_t memory_soft, memory, memory_and_swap;
};

struct cgroup_use {
    int64_t periods, throttled_periods, throttled_time;
    int64_t memory, memory_and_swap, memory_failures;
};

/* A group's folder in the hierarchy of one controller. */
struct cgroup_folder {
    int version; /* 0 if there is no such folder */
    size_t top;  /* the length of the mount point, with which `path` starts */
    char path[PATH_MAX / 2];
};

/* Where the use is read. Finding that takes more system calls than reading it does. */
struct cgroup_meters {
    struct cgroup_folder cpu; /* of the group whose quota binds */
    struct cgroup_folder memory;
};

/* Return: 1 or 2; 0 if there are no controllers to read. */
int cgroup_version(const char *root);

struct cgroup_limits cgroup_read_limits(const char *root);

void cgroup_find_meters(const char *root, struct cgroup_meters *meters);
struct cgroup_use cgroup_read_use(const struct cgroup_meters *meters);

/* The OOM kills in the group so far; 0 if not known. */
uint64_t cgroup_oom_kills(const char *root);

/* The quota in CPUs, or the number of CPUs that the process may run on if that is less. */
double cgroup_usable_cpus(void);

/* In bytes; 0 if there is none. */
uint64_t cgroup_memory_limit(void);
