/* What the process uses, and what its cgroup allows. */
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <sys/times.h>
#include <unistd.h>

#include "agent/jvm/counters.h"
#include "agent/sources/events/groups.h"
#include "agent/walk/scratch.h"
#include "base/cgroup.h"
#include "base/clock.h"
#include "base/machine.h"

#define GROUP CONF_EVENTS_PROCESS

/* Over a shorter time the kernel's ticks say nothing; a longer one means that the group was off. */
#define SHORTEST_LOAD_NS (NS_PER_S / 10)
#define LONGEST_LOAD_NS (10 * NS_PER_S)
/* A process is seldom moved to another group. */
#define CGROUP_SEARCH_NS (10 * NS_PER_S)

/* The columns of /proc/stat. */
enum {
    COLUMN_IDLE = 3,
    COLUMN_IO_WAIT = 4,
    COLUMNS = 8,
};

struct cpu_times {
    uint64_t when;
    uint64_t cpu;                 /* at most the process's clock when the next two were read */
    double user, system;          /* nanoseconds */
    double machine_busy, machine; /* ticks */
};

/* Return: false if the call is denied. getrusage() would go through the process's threads twice, and this does once. */
static bool read_own_times(struct cpu_times *own)
{
    const double tick_ns = (double)NS_PER_S / (double)sysconf(_SC_CLK_TCK);
    struct tms ticks = {.tms_utime = -1};

    (void)times(&ticks);
    own->user = (double)ticks.tms_utime * tick_ns;
    own->system = (double)ticks.tms_stime * tick_ns;
    return ticks.tms_utime >= 0;
}

/* That pass is the largest cost of an idle JVM with many threads, and shows nothing until they have used a tick. */
static bool update_own_times(const struct cpu_times *last, struct cpu_times *own)
{
    const bool is_fresh = atomic_load(&ring_file->state->heartbeat) == own->when;
    const uint64_t cpu = ring_counter(ring_file, RING_COUNTER_PROCESS_CPU_NS);

    if (is_fresh && last->when && cpu - last->cpu < NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK)) {
        *own = (struct cpu_times){.when = own->when, .cpu = last->cpu, .user = last->user, .system = last->system};
        return true;
    }
    own->cpu = cpu;
    return read_own_times(own);
}

static void read_machine_times(struct cpu_times *times)
{
    char text[256];
    char *rest = machine_read("/proc/stat", text, sizeof(text)) ? strchr(text, ' ') : NULL;

    for (int column = 0; rest && column < COLUMNS; column++) {
        const double ticks = (double)strtoull(rest, &rest, 10);

        times->machine += ticks;
        times->machine_busy += column == COLUMN_IDLE || column == COLUMN_IO_WAIT ? 0 : ticks;
    }
}

static double share(double part, double whole)
{
    if (part <= 0 || whole <= 0)
        return 0;
    return part < whole ? part / whole : 1;
}

/* As in JFR, each is a share of the whole machine. */
static void sample_load(uint64_t now)
{
    static struct cpu_times last;
    static long cpus;
    struct cpu_times times = {.when = now};

    if (now - last.when < SHORTEST_LOAD_NS || !update_own_times(&last, &times))
        return;
    read_machine_times(&times);
    if (cpus <= 0)
        cpus = sysconf(_SC_NPROCESSORS_ONLN);

    const double available = (double)(now - last.when) * (double)cpus;
    const double user = share(times.user - last.user, available);
    const double system = share(times.system - last.system, available);
    const double machine = share(times.machine_busy - last.machine_busy, times.machine - last.machine);

    if (last.when && now - last.when < LONGEST_LOAD_NS)
        EVENT_WRITE(
            GROUP, .type = EVENT_CPU_LOAD, .end = now,
            VALUES(REAL(user), REAL(system), REAL(machine > user + system ? machine : share(user + system, 1))));
    last = times;
}

static void sample_memory(uint64_t now)
{
    struct rusage usage;
    const int64_t size = (int64_t)machine_memory().resident;
    /* A thread is told its process's peak. */
    const int64_t peak = getrusage(RUSAGE_THREAD, &usage) == 0 ? usage.ru_maxrss * 1024 : 0;

    if (size)
        EVENT_WRITE(GROUP, .type = EVENT_RESIDENT_SET_SIZE, .end = now,
                    VALUES(INTEGER(size), INTEGER(peak > size ? peak : size)));
}

static void sample_threads(uint64_t now)
{
    EVENT_WRITE(GROUP, .type = EVENT_THREAD_STATISTICS, .end = now,
                VALUES(INTEGER(jvm_counter_or("java.threads.live", threads_java_count())),
                       INTEGER(jvm_counter_or("java.threads.daemon", UNKNOWN)),
                       INTEGER(jvm_counter_or("java.threads.started", UNKNOWN)),
                       INTEGER(jvm_counter_or("java.threads.livePeak", UNKNOWN))));
}

static int version_of_cgroup(void)
{
    static int version = -1;

    if (version < 0)
        version = cgroup_version("");
    return version;
}

static void sample_cgroup(uint64_t now)
{
    static struct cgroup_meters meters;
    static uint64_t next_search;

    if (now >= next_search) {
        cgroup_find_meters("", &meters);
        next_search = now + CGROUP_SEARCH_NS;
    }

    const struct cgroup_use use = cgroup_read_use(&meters);

    if (use.periods >= 0)
        EVENT_WRITE(GROUP, .type = EVENT_CONTAINER_THROTTLING, .end = now,
                    VALUES(INTEGER(use.periods), INTEGER(use.throttled_periods), INTEGER(use.throttled_time)));
    if (use.memory >= 0)
        EVENT_WRITE(GROUP, .type = EVENT_CONTAINER_MEMORY, .end = now,
                    VALUES(INTEGER(use.memory_failures), INTEGER(use.memory), INTEGER(use.memory_and_swap)));
}

void process_sample(uint64_t now)
{
    sample_load(now);
    sample_memory(now);
    resident_sample(now);
    sample_threads(now);
    if (version_of_cgroup())
        sample_cgroup(now);
}

void process_describe(uint64_t now)
{
    struct sysinfo host = {0};

    if (!version_of_cgroup())
        return;

    const struct cgroup_limits limits = cgroup_read_limits("");
    const int64_t cpus = machine_cpus();
    const int64_t allowed =
        limits.cpu_quota > 0 && limits.cpu_period > 0 ? (limits.cpu_quota - 1) / limits.cpu_period + 1 : cpus;

    (void)sysinfo(&host);
    EVENT_WRITE(GROUP, .type = EVENT_CONTAINER_CONFIGURATION, .end = now,
                VALUES(TEXT(version_of_cgroup() == 1 ? "cgroupv1" : "cgroupv2"),
                       INTEGER(limits.cpu_period > 0 ? limits.cpu_period : UNKNOWN),
                       INTEGER(limits.cpu_quota > 0 ? limits.cpu_quota : UNKNOWN), INTEGER(limits.cpu_shares),
                       INTEGER(allowed < cpus ? allowed : cpus), INTEGER(limits.memory_soft), INTEGER(limits.memory),
                       INTEGER(limits.memory_and_swap), INTEGER((uint64_t)host.totalram * host.mem_unit),
                       INTEGER((uint64_t)host.totalswap * host.mem_unit)));
}
