/* The thread that merges the store's old windows. It works in short steps, with a share of budget.cpu. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/allowance.h"
#include "lib/store/compact.h"
#include "lib/store/retention.h"

/* It must outlast the thread, which nobody waits for. Start from all zeros, but for `lock`. */
struct history {
    struct compactor compactor; /* the thread's own */
    struct allowance allowance; /* likewise */
    uint64_t paid_ns;           /* of the thread's CPU time: what it has already rested for */
    _Atomic uint64_t budget_ppm;

    pthread_mutex_t lock; /* over the rest. Nobody holds it during any work */
    pthread_cond_t changed;
    struct compactor wanted; /* its settings */
    int64_t now;             /* epoch ns, at the last window */
    uint64_t sealed_at;      /* the same, by ring_now() */
    uint64_t window_ns;
    int64_t growth;
    uint64_t limit;     /* of the store, at the last look */
    uint64_t next_look; /* by ring_now(), unless the store is nearly full */
    unsigned holidays;  /* windows to let pass before any work */
    bool started, due, stopping;
    bool exhausted; /* at the last look, merging could do nothing */
};

/* Return: by how much merging has changed the store since the last call. Also tells retention whether to wait for it.
 */
int64_t history_report(struct history *history, struct retention *retention);

/* After each window, with the store's size and the epoch ns. It never waits for the thread. */
void history_tend(struct history *history, const struct conf *conf, uint64_t bytes, int64_t now);

/* Has the thread give up at its next step. The store is sound whenever the process ends. */
void history_stop(struct history *history);
