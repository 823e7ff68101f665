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
    int64_t periods, throttled_periods;
    int64_t throttled_time; /* since Linux 6.6, also by a quota that is not visible */
    int64_t memory, memory_and_swap, memory_failures;
};

/* What the process's own group has been given of the CPUs, and denied. A figure that is not known is 0. */
struct cgroup_supply {
    double quota_cpus;
    int64_t used_time;
    int64_t withheld_time;      /* by any quota, on cgroup v2 since Linux 6.6 */
    int64_t seen_withheld_time; /* by the tightest visible one */
};

/* A group's folder in the hierarchy of one controller. */
struct cgroup_folder {
    int version; /* 0 if there is no such folder */
    size_t top;  /* the length of the mount point, with which `path` starts */
    char path[PATH_MAX / 2];
};

/* Where the use is read. Finding that takes more system calls than reading it does. */
struct cgroup_meters {
    struct cgroup_folder quota; /* of the group whose quota binds */
    struct cgroup_folder cpu, memory;
};

/* Return: 1 or 2; 0 if there are no controllers to read. */
int cgroup_version(const char *root);

struct cgroup_limits cgroup_read_limits(const char *root);

void cgroup_find_meters(const char *root, struct cgroup_meters *meters);
struct cgroup_use cgroup_read_use(const struct cgroup_meters *meters);

/* The OOM kills in the group so far; 0 if not known. */
uint64_t cgroup_oom_kills(const char *root);

struct cgroup_supply cgroup_read_supply(const char *root);

/* In bytes; 0 if there is none. */
uint64_t cgroup_memory_limit(void);
