/* The files of a cgroup of either version. In the input, a | ends each: the process's list of groups, then the rest. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/allowance.h"
#include "base/cgroup.h"
#include "base/clock.h"
#include "base/machine.h"
#include "base/slice.h"
#include "lib/util/array.h"
#include "lib/util/file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool condition)
{
    if (!condition)
        abort();
}

#define TOP "sys/fs/cgroup/"

static const char *const folders[] = {"proc", "proc/self", "sys", "sys/fs", TOP, TOP "pod", TOP "cpu", TOP "memory"};
static const char *const files[] = {
    "proc/self/cgroup",
    TOP "pod/cpu.max",
    TOP "pod/cpu.stat",
    TOP "pod/cpu.weight",
    TOP "pod/memory.max",
    TOP "pod/memory.swap.max",
    TOP "pod/memory.current",
    TOP "pod/memory.swap.current",
    TOP "pod/memory.events",
    TOP "cpu.max",
    TOP "memory.max",
    TOP "cpu/cpu.cfs_quota_us",
    TOP "cpu/cpu.cfs_period_us",
    TOP "cpu/cpu.stat",
    TOP "memory/memory.limit_in_bytes",
    TOP "memory/memory.oom_control",
    TOP "pod/cpu.stat.local",
};
static char root[] = "/dev/shm/ringprof-fuzz-XXXXXX";
static int folder;

static void clear_away(void)
{
    for (size_t i = 0; i < COUNT_OF(files); i++)
        unlinkat(folder, files[i], 0);
    for (size_t i = COUNT_OF(folders); i-- > 0;)
        unlinkat(folder, folders[i], AT_REMOVEDIR);
    rmdir(root);
}

static void prepare(void)
{
    require(mkdtemp(root) && atexit(clear_away) == 0);
    folder = open(root, O_PATH);
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        require(mkdirat(folder, folders[i], 0700) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct slice input = {(const char *)data, size};

    /* The input must not name a group outside the folder. */
    if (memmem(data, size, "..", 2))
        return 0;
    if (!folder)
        prepare();
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        const struct slice text = slice_take(&input, "|");
        const int fd = openat(folder, files[i], O_WRONLY | O_CREAT | O_TRUNC, 0600);

        require(fd >= 0 && file_write_all(fd, text.at, text.length) == 0 && close(fd) == 0);
    }

    struct cgroup_meters meters;
    struct allowance allowance = {.read_at = 1, .last.used_time = 1, .was_held_up = true};

    cgroup_find_meters(root, &meters);

    const struct cgroup_limits limits = cgroup_read_limits(root);
    const struct cgroup_use use = cgroup_read_use(&meters);
    const double cpus = allowance_cpus(&allowance, root, 20 * NS_PER_S);
    const int64_t values[] = {limits.cpu_period,  limits.cpu_quota,      limits.cpu_shares,
                              limits.memory_soft, limits.memory,         limits.memory_and_swap,
                              use.periods,        use.throttled_periods, use.throttled_time,
                              use.memory,         use.memory_and_swap,   use.memory_failures};

    for (size_t i = 0; i < COUNT_OF(values); i++)
        require(values[i] >= -1);
    require(cpus > 0 && cpus <= machine_cpus());
    require(cgroup_version(root) <= 2 && cgroup_oom_kills(root) <= INT64_MAX);
    return 0;
}
