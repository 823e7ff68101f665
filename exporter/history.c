#include "exporter/history.h"

#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "base/thread.h"
#include "lib/store/plan.h"
#include "lib/util/memory.h"

#define BUSY_PAUSE_NS (3 * NS_PER_S)
#define LOOK_INTERVAL_NS (600 * NS_PER_S)

/* Of budget.cpu. The agent counts this time too, and samples less if the whole is too much. */
#define CALM_SHARE 0.1
#define PRESSED_SHARE 0.5

enum {
    CLEARANCE_PARTS = 16, /* no step starts within this part of a window from either of its ends */
    STACK_SIZE = 1 << 20, /* musl's usual one is too small for the reader */
};

/* Return: whether to go on. */
static bool sleep_for(struct history *history, uint64_t ns)
{
    const struct timespec until = timespec_from_ns(ring_now() + ns);

    pthread_mutex_lock(&history->lock);
    while (!history->stopping && pthread_cond_timedwait(&history->changed, &history->lock, &until) == 0)
        continue;

    const bool goes_on = !history->stopping;

    pthread_mutex_unlock(&history->lock);
    return goes_on;
}

/* Storing and sending a window takes about as much memory as a step does. Return: how long until they are over. */
static uint64_t time_to_clear(struct history *history)
{
    pthread_mutex_lock(&history->lock);

    const uint64_t clearance = history->window_ns / CLEARANCE_PARTS;
    const uint64_t phase = (ring_now() - history->sealed_at + clearance) % history->window_ns;

    pthread_mutex_unlock(&history->lock);
    return phase < 2 * clearance ? 2 * clearance - phase : 0;
}

/* Sleeps for so long that the last step's CPU time is within the share. */
static bool rest(void *context)
{
    struct history *history = context;
    const double share = history->compactor.pressed ? PRESSED_SHARE : CALM_SHARE;
    const double cpus = share * allowance_cpus(&history->allowance, "", ring_now());
    const uint64_t used = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    const double step = (double)(used - history->paid_ns);

    history->paid_ns = used;
    memory_trim_heap();
    return sleep_for(history, (uint64_t)(step / (cpus * (double)atomic_load(&history->budget_ppm) / 1e6))) &&
           sleep_for(history, time_to_clear(history));
}

/* Return: the epoch ns to plan by, or 0 to end. */
static int64_t await_work(struct history *history)
{
    struct compactor *compactor = &history->compactor;

    pthread_mutex_lock(&history->lock);
    while (!history->due && !history->stopping)
        pthread_cond_wait(&history->changed, &history->lock);
    history->due = false;
    memcpy(compactor->store_dir, history->wanted.store_dir, sizeof(compactor->store_dir));
    compactor->access = history->wanted.access;
    compactor->ceiling = history->wanted.ceiling;
    compactor->age = history->wanted.age;

    const int64_t now = history->stopping ? 0 : history->now;

    pthread_mutex_unlock(&history->lock);
    return now;
}

static void *work(void *context)
{
    struct history *history = context;
    struct compactor *compactor = &history->compactor;

    compactor->pause = rest;
    compactor->context = history;
    for (int64_t now; (now = await_work(history));) {
        int result = compact_once(compactor, now);

        /* The command that closed the window may still be reading. */
        if (result == -EBUSY && sleep_for(history, BUSY_PAUSE_NS))
            result = compact_once(compactor, now);
        pthread_mutex_lock(&history->lock);
        history->growth += compactor->growth;
        history->limit = compactor->limit;
        history->due |= result > 0;
        history->exhausted = compactor->pressed && result <= 0 && result != -EBUSY;
        pthread_mutex_unlock(&history->lock);
        compactor->growth = 0;
        (void)rest(history);
    }
    compactor_release(compactor);
    return NULL;
}

static bool start(struct history *history)
{
    const struct thread_plan plan = {.run = work, .argument = history, .stack_size = STACK_SIZE};
    pthread_condattr_t steady;

    pthread_condattr_init(&steady);
    pthread_condattr_setclock(&steady, CLOCK_MONOTONIC);
    pthread_cond_init(&history->changed, &steady);
    pthread_condattr_destroy(&steady);
    return thread_start(plan, NULL) == 0;
}

int64_t history_report(struct history *history, struct retention *retention)
{
    pthread_mutex_lock(&history->lock);

    const int64_t growth = history->growth;

    history->growth = 0;
    retention->merging = !history->exhausted && !history->stopping;
    pthread_mutex_unlock(&history->lock);
    return growth;
}

void history_tend(struct history *history, const struct conf *conf, uint64_t bytes, int64_t now)
{
    const uint64_t limit = conf->retention.size;

    pthread_mutex_lock(&history->lock);
    compactor_configure(&history->wanted, conf);
    atomic_store(&history->budget_ppm, conf->budget.cpu_ppm);
    history->now = now;
    history->sealed_at = ring_now();
    history->window_ns = conf->window_ns;
    if (history->holidays) {
        history->holidays--;
    } else if (ring_now() >= history->next_look ||
               plan_may_press(bytes, history->limit < limit ? history->limit : limit)) {
        history->started = history->started || start(history);
        history->exhausted |= !history->started;
        history->next_look = ring_now() + LOOK_INTERVAL_NS;
        history->due = true;
        pthread_cond_signal(&history->changed);
    }
    pthread_mutex_unlock(&history->lock);
}

void history_stop(struct history *history)
{
    pthread_mutex_lock(&history->lock);
    history->stopping = true;
    if (history->started)
        pthread_cond_signal(&history->changed);
    pthread_mutex_unlock(&history->lock);
}
