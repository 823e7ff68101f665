/* Where the time and memory of a period went, and those of the time before it, window by window. */
#pragma once

#include "lib/analysis/sites.h"

enum account {
    /* In ns */
    ACCOUNT_GC,
    ACCOUNT_SAFEPOINT, /* the time to reach one */
    ACCOUNT_OPERATION, /* at a safepoint, other than GC */
    ACCOUNT_ASKERS,    /* wall time in calls that ask for a pause */
    ACCOUNT_THROTTLING,
    ACCOUNT_LOCKS,
    ACCOUNT_HOLDERS, /* others' waits, by the stack of the lock's holder */
    ACCOUNT_WAITS,   /* for neither work nor a lock; a label is one of wait_labels */
    ACCOUNT_COMPILER,
    ACCOUNT_CODE,    /* CPU time under Java frames */
    ACCOUNT_WORKERS, /* any time at work, by the thread's name up to its first digit */
    ACCOUNT_START,   /* wall time of `main` in a young JVM; a label is one of wait_labels */
    /* In bytes */
    ACCOUNT_ALLOCATION,
    ACCOUNT_LIVE, /* this and the next have a snapshot in a slice, so only their entries mean anything */
    ACCOUNT_NATIVE,
    /* Counts */
    ACCOUNT_SPAWNERS, /* samples of any type in which a thread was being started */
    ACCOUNT_EXCEPTIONS,
    ACCOUNT_DEADLOCK,
    ACCOUNT_OUT_OF_MEMORY,
    ACCOUNT_COUNT,
};

enum wait_kind {
    WAIT_NATIVE, /* I/O, mostly */
    WAIT_ASLEEP,
    WAIT_PARKED,
    WAIT_STALLED, /* blocked, but at no lock that was seen */
    WAIT_NONE,
    WAIT_KINDS,
};

extern const char *const wait_labels[WAIT_KINDS];

enum {
    LEAK_SNAPSHOTS = 4, /* the fewest in which a leak can show */
};

enum role {
    ROLE_EARLIER, /* only to look back on */
    ROLE_BEFORE,  /* what the period is compared with */
    ROLE_PERIOD,
    ROLE_COUNT,
};

struct stretch {
    int64_t start, end;
};

/* One window, or the part of it that was given. */
struct slice_of_time {
    struct stretch time;
    double seconds;
    enum role role;
    uint32_t run;     /* an index */
    bool is_starting; /* so it says nothing of what is usual */
    bool has_framework_start;
    int64_t live_at, native_at;            /* the times of its snapshots, or 0 */
    double heap_after_gc;                  /* the least, or 0 */
    double longest[ACCOUNT_OPERATION + 1]; /* pause */
    double threads;                        /* the last count, or 0 */
    double running_ns, working_ns;         /* wall time of running threads; its length times the threads that worked */
};

/* One JVM. */
struct ledger_run {
    int64_t started, last_seen; /* the first is 0 if unknown */
    double heap_limit, memory_limit, memory_used;
    int64_t throttled[3]; /* the cgroup's last readings: time, slices, throttled slices */
    int64_t throttled_at;

    struct stretch main_stay; /* where `main` was last seen, and since when it had been there */
    uint32_t main_call;
    bool main_waits, main_is_starting;
};

struct ledger_side {
    struct stretch time;
    double seconds; /* of all windows, so two JVMs side by side count twice */
};

/* All zeros is empty. What is not said to be otherwise is about the period alone. */
struct ledger {
    struct intern names;
    struct sites accounts[ACCOUNT_COUNT];
    ARRAY(struct slice_of_time) slices; /* in the order given */
    struct intern run_ids;              /* numbers `runs` */
    ARRAY(struct ledger_run) runs;
    struct ledger_side sides[ROLE_COUNT];

    double heap_after_gc;  /* the most */
    double carrierless_ns; /* of virtual threads that were ready to run */
    double warming_ns;     /* of the compiler in young JVMs, which is in no account */
    double asked_collections, collections;
    double cpu_slices, throttled_slices;
    double load_readings;
    double host_load, others_load; /* the sum of those readings, and the same less this JVM's part */
    size_t code_cache_full, deoptimizations;
    ARRAY(struct stretch) gaps; /* from ledger_find_gaps() */
    struct intern services;
    double lost_samples, lost_windows, lost_log_lines, left_out_events;
    bool has_type[SAMPLE_TYPE_COUNT]; /* it has samples, or was turned on */
    bool has_events;
    bool of_span; /* set by the caller: all samples are of one span or trace, so no waiting is idle */
    bool failed;
};

/* Return: 0 or -ENOMEM. */
int ledger_add(struct ledger *ledger, const struct window *window, enum role role);
void ledger_release(struct ledger *ledger);

/* Lists what no window of the period covers of `asked`, whose start is 0 if it is open. Return: 0 or -ENOMEM. */
int ledger_find_gaps(struct ledger *ledger, struct stretch asked);

/* The period's amount for each second. */
static inline double ledger_rate(const struct ledger *ledger, double value)
{
    return ledger->sides[ROLE_PERIOD].seconds > 0 ? value / ledger->sides[ROLE_PERIOD].seconds : 0;
}

/* The period's wall time of threads that ran Java code, or were ready to. */
static inline double ledger_running_ns(const struct ledger *ledger)
{
    double running = 0;
    for (size_t i = 0; i < ledger->slices.count; i++)
        running += ledger->slices.items[i].role == ROLE_PERIOD ? ledger->slices.items[i].running_ns : 0;
    return running;
}

/* Whether other processes left so little of the host's CPUs that any thread may have had to wait for one. */
static inline bool ledger_is_crowded(const struct ledger *ledger)
{
    return ledger->load_readings > 0 && ledger->others_load >= 0.75 * ledger->load_readings;
}

/* The label of a thread's pool in ACCOUNT_WORKERS, or NULL if none of that name worked. */
const char *ledger_pool_of(const struct ledger *ledger, const char *thread);

/* One window being added. The rest of this file is for ledger.c and ledger_samples.c. */
struct booking {
    struct ledger *ledger;
    const struct window *window;
    struct slice_of_time *slice;
    struct ledger_run *run;
    struct places places;
};

/* Fills in the slice, and the place and thread from those ids. Return: as sites_add(). */
struct site *ledger_book(struct booking *booking, enum account account, uint32_t thread, uint32_t stack,
                         struct occurrence occurrence);
void ledger_add_samples(struct booking *booking);
