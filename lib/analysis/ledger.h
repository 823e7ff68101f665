/* Where the time of one period went. */
#pragma once

#include "lib/analysis/sites.h"
#include "lib/analysis/tally.h"

/* All are in ns, but for the allocations' bytes, and the last two, which count events. */
enum account {
    ACCOUNT_GC,
    ACCOUNT_SAFEPOINT, /* the time to reach one */
    ACCOUNT_OPERATION, /* at a safepoint, other than GC */
    ACCOUNT_LOCKS,
    ACCOUNT_NATIVE,  /* wall time in native code: I/O, mostly */
    ACCOUNT_WAITING, /* asleep, waiting or parked, but not for work or a lock */
    ACCOUNT_COMPILER,
    ACCOUNT_CODE, /* CPU time under Java frames */
    ACCOUNT_ALLOCATION,
    ACCOUNT_HOLDERS, /* others' waits, by the stack of the lock's holder */
    ACCOUNT_DEADLOCK,
    ACCOUNT_OUT_OF_MEMORY,
    ACCOUNT_COUNT,
};

struct stretch {
    int64_t start, end;
};

/* The least and greatest readings of a cgroup's counters in one run. */
struct throttling {
    struct stretch time, slices, throttled_slices;
};

/* All zeros is empty. */
struct ledger {
    struct sites accounts[ACCOUNT_COUNT];
    struct tally code;     /* ACCOUNT_CODE by method. It has the period's seconds, too */
    double running_ns;     /* wall time of running threads */
    double working_ns;     /* each window's length, times the Java threads that worked in it */
    struct intern workers; /* the names of threads that used CPU time, up to the first digit */
    int64_t heap_after_gc; /* the most */
    int64_t heap_limit;
    size_t code_cache_full, deoptimizations;
    struct intern throttled_runs; /* numbers `throttling` */
    ARRAY(struct throttling) throttling;

    ARRAY(struct stretch) covered; /* by windows; those that meet are joined */
    ARRAY(struct stretch) gaps;    /* from ledger_find_gaps() */
    struct intern services;
    double lost_samples, lost_windows, lost_log_lines, left_out_events;
    bool has_wall, has_events;
    bool of_span; /* set by the caller: all samples are of one span or trace, so no waiting is idle */
    bool failed;
};

/* Adds a window to the `struct ledger` at `context`. Return: 0 or -ENOMEM. */
int ledger_add(void *context, struct window *window);
void ledger_release(struct ledger *ledger);

/* Lists what no window covers of `asked`, whose start is 0 if it is open. Return: 0 or -ENOMEM. */
int ledger_find_gaps(struct ledger *ledger, struct stretch asked);

/* Whether that thread, or another of its pool, worked in the period. */
bool ledger_has_worker(const struct ledger *ledger, const char *thread);

/* A part of ledger_add(). It leaves only the samples of ACCOUNT_CODE in the window. */
void ledger_add_samples(struct ledger *ledger, struct window *window);
