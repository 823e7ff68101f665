#include "agent/core/machine.h"

#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

uint32_t machine_cpus(void)
{
    cpu_set_t allowed;
    long count = sched_getaffinity(getpid(), sizeof(allowed), &allowed) == 0 ? CPU_COUNT(&allowed)
                                                                             : sysconf(_SC_NPROCESSORS_ONLN);

    return count > 0 ? (uint32_t)count : 1;
}

bool machine_read(const char *path, char *text, size_t size)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    const ssize_t length = fd < 0 ? -1 : read(fd, text, size - 1);

    if (fd >= 0)
        close(fd);
    text[length > 0 ? length : 0] = '\0';
    return length > 0;
}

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

bool machine_read_cgroup(const char *controller, const char *file, char *text, size_t size)
{
    char groups[4096];
    char path[PATH_MAX];
    char *rest = NULL;

    (void)machine_read("/proc/self/cgroup", groups, sizeof(groups));
    /* Each line is "id:controllers:path". */
    for (const char *line = strtok_r(groups, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        const char *controllers = strchr(line, ':');
        const char *group = controllers ? strchr(controllers + 1, ':') : NULL;

        if (!group || !lists(controllers + 1, controller))
            continue;
        (void)snprintf(path, sizeof(path), "/sys/fs/cgroup/%s%s/%s", controller, group + 1, file);
        if (machine_read(path, text, size))
            return true;
        /* A container without a cgroup namespace has its own group mounted as the root. */
        (void)snprintf(path, sizeof(path), "/sys/fs/cgroup/%s/%s", controller, file);
        return machine_read(path, text, size);
    }
    return false;
}

double machine_cpu_quota(void)
{
    char text[64];
    char *rest;
    long long quota = 0;
    long long period = 0;

    if (machine_read_cgroup("", "cpu.max", text, sizeof(text))) {
        quota = strtoll(text, &rest, 10);
        period = strtoll(rest, NULL, 10);
    } else if (machine_read_cgroup("cpu", "cpu.cfs_quota_us", text, sizeof(text))) {
        quota = strtoll(text, NULL, 10);
        if (quota > 0 && machine_read_cgroup("cpu", "cpu.cfs_period_us", text, sizeof(text)))
            period = strtoll(text, NULL, 10);
    }
    return quota > 0 && period > 0 ? (double)quota / (double)period : 0;
}
