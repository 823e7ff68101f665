/*
 * How many CPUs the process may use. A cgroup namespace hides a quota on the groups above a container, so while such a
 * quota withholds time, the allowance is what the group gets.
 */
#pragma once

#include <stdbool.h>

#include "base/cgroup.h"

/* Start from all zeros. */
struct allowance {
    double cpus;
    double most_used; /* in CPUs, of late */
    uint64_t read_at, withheld_at;
    struct cgroup_supply last;
    bool was_held_up; /* before the last reading */
};

/* Reads the cgroup at most once in ten seconds. `root` is as in cgroup.h. */
double allowance_cpus(struct allowance *allowance, const char *root, uint64_t now);
