#include "base/cgroup.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/machine.h"

/* Version 1 spells "no limit" as a number near 2^63. */
#define NO_LIMIT_FROM (INT64_C(1) << 61)

enum {
    FILE_SIZE = 1024,
    NS_PER_MICROSECOND = 1000,
};

static bool lists(const char *controllers, const char *controller)
{
    const size_t length = strlen(controller);

    for (const char *at = controllers;; at += strcspn(at, ",:") + 1) {
        if (strcspn(at, ",:") == length && strncmp(at, controller, length) == 0)
            return true;
        if (at[strcspn(at, ",:")] != ',')
            return false;
    }
}

/* `controller` is "" for version 2. Each line of `membership` is "id:controllers:path". */
static bool find_in(const char *membership, const char *root, const char *controller, struct cgroup_folder *group)
{
    for (const char *line = membership; *line; line += strcspn(line, "\n"), line += *line != '\0') {
        const char *controllers = strchr(line, ':');
        const char *name = controllers ? strchr(controllers + 1, ':') : NULL;

        if (!name || !lists(controllers + 1, controller))
            continue;
        (void)snprintf(group->path, sizeof(group->path), "%s/sys/fs/cgroup/%s", root, controller);
        group->top = strlen(group->path);
        (void)snprintf(group->path + group->top, sizeof(group->path) - group->top, "%.*s", (int)strcspn(name + 1, "\n"),
                       name + 1);
        /* A container without a cgroup namespace has its own group mounted as the top. */
        if (strcmp(group->path + group->top, "/") == 0 || access(group->path, F_OK) != 0)
            group->path[group->top] = '\0';
        return access(group->path, F_OK) == 0;
    }
    return false;
}

/* A hybrid system has both versions, with the controllers in version 1. */
static struct cgroup_folder find(const char *root, const char *controller)
{
    struct cgroup_folder group = {0};
    char membership[4096];

    (void)snprintf(group.path, sizeof(group.path), "%s/proc/self/cgroup", root);
    (void)machine_read(group.path, membership, sizeof(membership));
    if (find_in(membership, root, controller, &group))
        group.version = 1;
    else if (find_in(membership, root, "", &group))
        group.version = 2;
    return group;
}

static bool go_to_parent(struct cgroup_folder *group)
{
    char *slash = strrchr(group->path + group->top, '/');

    if (slash)
        *slash = '\0';
    return slash;
}

/* The file has one name in version 1, and another in version 2. Return: its text; empty if it cannot be read. */
static const char *text_of(const struct cgroup_folder *group, const char *first, const char *second,
                           char text[FILE_SIZE])
{
    char path[PATH_MAX];

    (void)snprintf(path, sizeof(path), "%s/%s", group->path, group->version == 1 ? first : second);
    return group->version && machine_read(path, text, FILE_SIZE) ? text : "";
}

static int64_t number(const char *text)
{
    char *rest;
    const int64_t value = strtoll(text, &rest, 10);

    return rest != text && value >= 0 && value < NO_LIMIT_FROM ? value : -1;
}

static int64_t number_in(const struct cgroup_folder *group, const char *first, const char *second)
{
    char text[FILE_SIZE];

    return number(text_of(group, first, second, text));
}

/* `key` ends with its space. */
static int64_t number_after(const char *text, const char *key)
{
    for (const char *at = text; (at = strstr(at, key)); at++)
        if (at == text || at[-1] == '\n')
            return number(at + strlen(key));
    return -1;
}

static int64_t least_up_from(struct cgroup_folder group, const char *first, const char *second)
{
    int64_t least = -1;

    do {
        const int64_t limit = number_in(&group, first, second);

        least = limit >= 0 && (least < 0 || limit < least) ? limit : least;
    } while (go_to_parent(&group));
    return least;
}

static int64_t from_microseconds(int64_t time)
{
    return time >= 0 && time < INT64_MAX / NS_PER_MICROSECOND ? time * NS_PER_MICROSECOND : -1;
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

struct quota {
    int64_t time, period;
};

static struct quota quota_of(const struct cgroup_folder *group)
{
    char buffer[FILE_SIZE];
    const char *text = text_of(group, "cpu.cfs_quota_us", "cpu.max", buffer);
    const int64_t period =
        group->version == 1 ? number_in(group, "cpu.cfs_period_us", "") : number(text + strcspn(text, " "));

    return (struct quota){from_microseconds(number(text)), from_microseconds(period)};
}

static double cpus_of(struct quota quota)
{
    return quota.time > 0 && quota.period > 0 ? (double)quota.time / (double)quota.period : 0;
}

/* Moves `group` up to the one with the tightest quota, if there is any. */
static struct quota go_to_quota(struct cgroup_folder *group)
{
    struct quota tightest = quota_of(group);

    for (struct cgroup_folder above = *group; go_to_parent(&above);) {
        const struct quota quota = quota_of(&above);

        if (cpus_of(quota) > 0 && (cpus_of(tightest) == 0 || cpus_of(quota) < cpus_of(tightest))) {
            tightest = quota;
            *group = above;
        }
    }
    return tightest;
}

static int64_t throttled_time_in(const struct cgroup_folder *group, const char *text)
{
    return group->version == 1 ? number_after(text, "throttled_time ")
                               : from_microseconds(number_after(text, "throttled_usec "));
}

/* Unlike cpu.stat, this file counts the time for which a quota on any group above held this one up. */
static int64_t withheld_time(const struct cgroup_folder *group)
{
    char text[FILE_SIZE];

    return throttled_time_in(group, text_of(group, "cpu.stat.local", "cpu.stat.local", text));
}

static int64_t larger(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

int cgroup_version(const char *root)
{
    const struct cgroup_folder cpu = find(root, "cpu");
    const struct cgroup_folder memory = find(root, "memory");
    char text[FILE_SIZE];

    if (*text_of(&cpu, "cpu.stat", "cpu.stat", text))
        return cpu.version;
    return number_in(&memory, "memory.usage_in_bytes", "memory.current") >= 0 ? memory.version : 0;
}

struct cgroup_limits cgroup_read_limits(const char *root)
{
    struct cgroup_folder cpu = find(root, "cpu");
    const struct cgroup_folder memory = find(root, "memory");
    const int64_t shares = number_in(&cpu, "cpu.shares", "cpu.weight");
    const struct quota quota = go_to_quota(&cpu);
    const int64_t soft = number_in(&memory, "memory.soft_limit_in_bytes", "memory.low");
    const int64_t hard = least_up_from(memory, "memory.limit_in_bytes", "memory.max");
    const int64_t swap = least_up_from(memory, "memory.memsw.limit_in_bytes", "memory.swap.max");

    return (struct cgroup_limits){
        .cpu_period = quota.period,
        .cpu_quota = quota.time,
        .cpu_shares = cpu.version == 1 ? shares : shares_of(shares),
        .memory_soft = soft > 0 ? soft : -1,
        .memory = hard,
        .memory_and_swap = memory.version == 1 ? swap : sum(hard, swap),
    };
}

void cgroup_find_meters(const char *root, struct cgroup_meters *meters)
{
    meters->quota = meters->cpu = find(root, "cpu");
    (void)go_to_quota(&meters->quota);
    meters->memory = find(root, "memory");
}

struct cgroup_use cgroup_read_use(const struct cgroup_meters *meters)
{
    const struct cgroup_folder *quota = &meters->quota, *memory = &meters->memory;
    const int64_t swap = number_in(memory, "memory.memsw.usage_in_bytes", "memory.swap.current");
    char buffer[FILE_SIZE];
    const char *text = text_of(quota, "cpu.stat", "cpu.stat", buffer);
    struct cgroup_use use;

    use.periods = number_after(text, "nr_periods ");
    use.throttled_periods = number_after(text, "nr_throttled ");
    use.throttled_time = larger(throttled_time_in(quota, text), withheld_time(&meters->cpu));
    use.memory = number_in(memory, "memory.usage_in_bytes", "memory.current");
    use.memory_and_swap = memory->version == 1 ? swap : sum(use.memory, swap);
    text = text_of(memory, "memory.failcnt", "memory.events", buffer);
    use.memory_failures = memory->version == 1 ? number(text) : number_after(text, "max ");
    return use;
}

uint64_t cgroup_oom_kills(const char *root)
{
    const struct cgroup_folder memory = find(root, "memory");
    char text[FILE_SIZE];
    const int64_t kills = number_after(text_of(&memory, "memory.oom_control", "memory.events", text), "oom_kill ");

    return kills > 0 ? (uint64_t)kills : 0;
}

struct cgroup_supply cgroup_read_supply(const char *root)
{
    struct cgroup_folder group = find(root, "cpu");
    struct cgroup_supply supply;
    char text[FILE_SIZE];

    supply.used_time = larger(0, from_microseconds(number_after(text_of(&group, "", "cpu.stat", text), "usage_usec ")));
    supply.withheld_time = larger(0, withheld_time(&group));
    supply.quota_cpus = cpus_of(go_to_quota(&group));
    supply.seen_withheld_time = larger(0, throttled_time_in(&group, text_of(&group, "cpu.stat", "cpu.stat", text)));
    return supply;
}

uint64_t cgroup_memory_limit(void)
{
    const int64_t limit = least_up_from(find("", "memory"), "memory.limit_in_bytes", "memory.max");

    return limit > 0 ? (uint64_t)limit : 0;
}
