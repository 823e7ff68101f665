/* A cgroup's files, of either version, in a pretended root. */
#include "tests/unit/conf_fixture.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/allowance.h"
#include "base/cgroup.h"
#include "base/clock.h"
#include "base/machine.h"

#define MIB (INT64_C(1) << 20)
#define ROOT "."

static void plant(const char *name, const char *text)
{
    char path[256];

    (void)snprintf(path, sizeof(path), "%s%s", strncmp(name, "proc/", 5) == 0 ? "" : "sys/fs/cgroup/", name);
    for (char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        (void)mkdir(path, 0700);
        *slash = '/';
    }
    conf_fixture_write(path, text);
}

static struct cgroup_use read_current_use(void)
{
    struct cgroup_meters meters;

    cgroup_find_meters(ROOT, &meters);
    return cgroup_read_use(&meters);
}

static void assert_group(int version)
{
    const struct cgroup_limits limits = {100000000, 150000000, 2, -1, 512 * MIB, -1};
    const struct cgroup_use use = {40, 7, 123000, 300 * MIB, 301 * MIB, 2};
    const struct cgroup_limits read_limits = cgroup_read_limits(ROOT);
    const struct cgroup_use read_use = read_current_use();

    assert_int_equal(cgroup_version(ROOT), version);
    assert_memory_equal(&read_limits, &limits, sizeof(limits));
    assert_memory_equal(&read_use, &use, sizeof(use));
}

static void version_1_is_preferred_on_a_hybrid_system(void **state)
{
    (void)state;
    plant("proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/docker/id\n3:memory:/docker/id\n0::/\n");
    plant("cpu/cpu.stat", "nr_periods 40\nnr_throttled 7\nthrottled_time 123000\n");
    plant("cpu/cpu.cfs_period_us", "100000\n");
    plant("cpu/cpu.cfs_quota_us", "150000\n");
    plant("cpu/cpu.shares", "2\n");
    plant("memory/memory.limit_in_bytes", "536870912\n");
    plant("memory/memory.soft_limit_in_bytes", "9223372036854771712\n");
    plant("memory/memory.usage_in_bytes", "314572800\n");
    plant("memory/memory.memsw.usage_in_bytes", "315621376\n");
    plant("memory/memory.failcnt", "2\n");
    plant("cpu.stat", "usage_usec 5\n");
    assert_group(1);
}

static void version_2_says_the_same(void **state)
{
    (void)state;
    plant("proc/self/cgroup", "0::/\n");
    plant("cpu.max", "max 100000\n");
    assert_int_equal(cgroup_version(ROOT), 0);
    assert_int_equal(cgroup_read_limits(ROOT).cpu_quota, -1);

    plant("cpu.stat", "usage_usec 5\nnr_periods 40\nnr_throttled 7\nthrottled_usec 123\n");
    plant("cpu.max", "150000 100000\n");
    plant("cpu.weight", "1\n");
    plant("memory.max", "536870912\n");
    plant("memory.low", "0\n");
    plant("memory.swap.max", "max\n");
    plant("memory.current", "314572800\n");
    plant("memory.swap.current", "1048576\n");
    plant("memory.events", "low 0\nhigh 0\nmax 2\noom 0\n");
    assert_group(2);
}

static void the_tightest_limit_of_any_parent_binds(void **state)
{
    (void)state;
    plant("proc/self/cgroup", "0::/slice/pod/app\n");
    plant("slice/cpu.max", "400000 100000\n");
    plant("slice/memory.max", "536870912\n");
    plant("slice/pod/cpu.max", "100000 400000\n");
    plant("slice/pod/cpu.stat", "nr_periods 40\nnr_throttled 7\nthrottled_usec 123\n");
    plant("slice/pod/memory.max", "max\n");
    plant("slice/pod/app/cpu.max", "50000 100000\n");
    plant("slice/pod/app/cpu.stat", "nr_periods 40\nnr_throttled 0\nthrottled_usec 0\n");
    plant("slice/pod/app/memory.max", "1073741824\n");

    assert_int_equal(cgroup_read_limits(ROOT).cpu_quota, 100000000);
    assert_int_equal(cgroup_read_limits(ROOT).cpu_period, 400000000);
    assert_int_equal(cgroup_read_limits(ROOT).memory, 512 * MIB);
    assert_int_equal(read_current_use().throttled_periods, 7);
}

struct metered {
    struct allowance allowance;
    uint64_t now;
    double used, seen, withheld; /* seconds */
};

/* Lets ten seconds pass, with those amounts in cores. Return: the allowance, in hundredths of a core. */
static int pass_time(struct metered *group, double used, double seen, double hidden)
{
    char text[128];

    group->now += 10 * NS_PER_S;
    group->used += 10 * used;
    group->seen += 10 * seen;
    group->withheld += 10 * (seen + hidden);
    (void)snprintf(text, sizeof(text), "usage_usec %.0f\nthrottled_usec %.0f\n", group->used * 1e6, group->seen * 1e6);
    plant("cpu.stat", text);
    (void)snprintf(text, sizeof(text), "throttled_usec %.0f\n", group->withheld * 1e6);
    plant("cpu.stat.local", text);
    return (int)(100 * allowance_cpus(&group->allowance, ROOT, group->now) + 0.5);
}

static void a_hidden_quota_is_what_the_group_gets_while_it_binds(void **state)
{
    (void)state;
    const int all = 100 * (int)machine_cpus();
    struct metered group = {.withheld = 500};

    plant("proc/self/cgroup", "0::/\n");
    plant("cpu.max", "max 100000\n");
    assert_int_equal(pass_time(&group, 0.3, 0, 0.7), all);
    assert_int_equal(pass_time(&group, 0.3, 0, 0.7), all);
    assert_int_equal(pass_time(&group, 0.3, 0, 0.01), all);
    assert_int_equal(pass_time(&group, 0.3, 0, 0.7), all);
    assert_int_equal(pass_time(&group, 0.3, 0, 0.7), 30);
    assert_int_equal(read_current_use().throttled_time, 528100000000);
    assert_int_equal(pass_time(&group, 0.01, 0, 0), 27);
    assert_int_equal(pass_time(&group, 0.8, 0, 0), 80);
    for (int i = 0; i < 3; i++)
        assert_in_range(pass_time(&group, 0.01, 0, 0), 50, 80);
    assert_int_equal(pass_time(&group, 0.01, 0, 0), all);
    assert_int_equal(pass_time(&group, 0.01, 0, 0.5), all);
    assert_int_equal(pass_time(&group, 0.01, 0, 0.5), 43);
    for (int i = 0; i < 20; i++)
        pass_time(&group, 0.01, 0, 0.5);
    assert_int_equal(pass_time(&group, 0.01, 0, 0.5), 10);
}

static void a_burst_across_two_readings_counts_at_its_fastest(void **state)
{
    (void)state;
    struct metered group = {0};

    plant("proc/self/cgroup", "0::/\n");
    pass_time(&group, 0.01, 0, 0);
    pass_time(&group, 0.8, 0, 2);
    assert_int_equal(pass_time(&group, 0.08, 0, 0.2), 72);
}

static void a_reading_that_failed_is_not_counted_from(void **state)
{
    (void)state;
    struct metered group = {.used = 86400};

    plant("proc/self/cgroup", "0::/\n");
    for (int i = 0; i < 3; i++)
        pass_time(&group, 0.3, 0, 0.7);
    plant("cpu.stat", "");
    group.now += 10 * NS_PER_S;
    assert_true(allowance_cpus(&group.allowance, ROOT, group.now) < 0.31);
    assert_int_equal(pass_time(&group, 0.3, 0, 0.7), 30);
}

static void a_visible_quota_is_not_taken_for_a_hidden_one(void **state)
{
    (void)state;
    struct metered group = {0};

    plant("proc/self/cgroup", "0::/\n");
    plant("cpu.max", "50000 100000\n");
    assert_int_equal(pass_time(&group, 0.2, 3, 0), 50);
    for (int i = 0; i < 3; i++)
        assert_int_equal(pass_time(&group, 0.2, 3, 0.1), 50);
    assert_int_equal(pass_time(&group, 0.2, 0, 0.8), 50);
    assert_int_equal(pass_time(&group, 0.2, 0, 0.8), 20);
}

static void oom_kills_are_read_from_either_version(void **state)
{
    (void)state;
    assert_int_equal(cgroup_oom_kills(ROOT), 0);
    plant("proc/self/cgroup", "0::/pod/app\n");
    plant("memory.events", "oom 9\noom_kill 2\noom_group_kill 7\n");
    assert_int_equal(cgroup_oom_kills(ROOT), 2);
    plant("pod/app/memory.events", "oom 9\noom_kill 3\n");
    assert_int_equal(cgroup_oom_kills(ROOT), 3);
    plant("proc/self/cgroup", "5:cpu:/other\n4:memory:/app\n0::/\n");
    plant("memory/app/memory.oom_control", "oom_kill_disable 1\nunder_oom 0\noom_kill 4\n");
    assert_int_equal(cgroup_oom_kills(ROOT), 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CONF_TEST(version_1_is_preferred_on_a_hybrid_system),
        CONF_TEST(version_2_says_the_same),
        CONF_TEST(the_tightest_limit_of_any_parent_binds),
        CONF_TEST(a_hidden_quota_is_what_the_group_gets_while_it_binds),
        CONF_TEST(a_burst_across_two_readings_counts_at_its_fastest),
        CONF_TEST(a_reading_that_failed_is_not_counted_from),
        CONF_TEST(a_visible_quota_is_not_taken_for_a_hidden_one),
        CONF_TEST(oom_kills_are_read_from_either_version),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
