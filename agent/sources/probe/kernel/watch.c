#include "agent/sources/probe/kernel/watch.h"

#include <errno.h>

#include "agent/base/descriptors.h"
#include "agent/base/mix.h"
#include "agent/base/pages.h"
#include "base/clock.h"
#include "base/perf.h"

#define SHORTEST_VISIT_NS (250 * NS_PER_MS)
#define VISIT_NS_PER_THREAD NS_PER_MS

enum {
    CLAIM_TRIES = 2000,
    /* A PMU counts the way back from our handler too, which must not be enough for the next sample. */
    SHORTEST_PMU_PERIOD = 10007,
    /* No thread stays in one system call for this many occurrences past its period, as a rule. */
    OVERDUE = 64,
};

struct watcher watchers[CONF_PROBES_MAX];

static _Atomic uint32_t at_work;
static _Atomic bool *claims;

uint32_t watchers_at_work(void)
{
    return atomic_load(&at_work);
}

bool watches_claim(const struct thread *thread)
{
    return !atomic_exchange(&claims[thread_index(thread)], true);
}

void watches_release(const struct thread *thread)
{
    atomic_store(&claims[thread_index(thread)], false);
}

/* The thread's handler may have been preempted. */
static bool claim_patiently(const struct thread *thread)
{
    const struct timespec pause = timespec_from_ns(NS_PER_MS / 4);

    for (int try = 0; try < CLAIM_TRIES; try++) {
        if (watches_claim(thread))
            return true;
        nanosleep(&pause, NULL);
    }
    return false;
}

uint64_t watch_wanted_period(const struct watcher *watcher, const struct watch *watch, uint64_t now)
{
    const uint64_t period = probe_period(watcher->probe, now);
    const uint64_t least =
        kernel_event_needs_pmu(&watcher->event) ? SHORTEST_PMU_PERIOD : duty_least_period(&watch->duty);
    const uint64_t floor = least > watch->least ? least : watch->least;

    return period > floor ? period : floor;
}

void watch_set_period(struct watch *watch, uint64_t count, uint64_t period)
{
    if (period != watch->period || count != watch->due)
        (void)bare_syscall(SYS_ioctl, watch->fd, PERF_EVENT_IOC_PERIOD, (long)&period);
    watch->period = period;
    watch->due = count + period;
}

/*
 * A sample stands for half the period before it and half the one after. The first comes at a random phase and weighs
 * a whole period, so totals are right on average however soon a thread ends.
 */
static void start_at_random_phase(const struct watcher *watcher, struct watch *watch, uint64_t count, uint64_t now)
{
    const uint64_t period = watch_wanted_period(watcher, watch, now);
    /* It is the period too until a handler has set another, so a handler's own doing must not fill it. */
    const uint64_t echo = echo_among(&watcher->echo, CONF_PROBES_MAX);
    const uint64_t phase = 1 + random_below(period, now + (uintptr_t)watch);

    watch_set_period(watch, count, phase + echo);
    watch->credited = (int64_t)(count + phase + period / 2 - period);
}

static int open_watch(struct watcher *watcher, struct thread *thread)
{
    struct watch *watch = &watcher->watches[thread_index(thread)];
    const int fd = descriptor_keep(kernel_event_open(&watcher->event, thread->tid, 1));
    int err = fd < 0 ? fd : 0;

    if (!err && !watcher->event.deferred)
        err = perf_send_signal(fd, thread->tid, watcher->signal);
    if (!err && !claim_patiently(thread))
        err = -EBUSY;
    if (err) {
        if (fd >= 0)
            descriptor_close(fd);
        /* The thread has just ended. */
        return err == -ESRCH ? 0 : err;
    }
    *watch = (struct watch){.open = true, .fd = fd, .id = perf_id(fd)};
    start_at_random_phase(watcher, watch, 0, ring_now());
    watches_release(thread);
    event_switch(fd, true);
    return 0;
}

/* What happened while the thread took no signal has no stack, but still counts. */
static void settle_overdue(const struct watcher *watcher, struct watch *watch, struct thread *thread, uint64_t count)
{
    if (count > watch->due + OVERDUE && (int64_t)count > watch->credited) {
        probe_write_mark(watcher->probe, thread, count - (uint64_t)watch->credited, RING_MARK_SIGNALS_BLOCKED);
        watch->credited = (int64_t)count;
    }
}

static void close_watch(struct watcher *watcher, struct thread *thread)
{
    struct watch *watch = &watcher->watches[thread_index(thread)];
    struct kernel_reading reading;

    if (watch->open && perf_id(watch->fd) != watch->id) {
        watch->open = false;
        descriptor_close(-1);
    }
    if (!watch->open)
        return;
    event_switch(watch->fd, false);
    /* A descriptor is better leaked than taken from under a handler. */
    if (!claim_patiently(thread)) {
        watch->open = false;
        event_switch(watch->fd, false);
        return;
    }
    event_switch(watch->fd, false);
    if (event_read(watch->fd, &reading)) {
        settle_overdue(watcher, watch, thread, reading.count);
        probe_write_mark(watcher->probe, thread, duty_end(&watch->duty, &watcher->allowance, &reading, thread),
                         RING_MARK_UNWATCHED);
    }
    watch->open = false;
    watches_release(thread);
    descriptor_close(watch->fd);
}

static void stop_locked(struct watcher *watcher)
{
    for (uint32_t i = 0; i < threads_slot_count(); i++)
        close_watch(watcher, thread_slot(i));
    /* Only now: a watch that handlers did not disable could make each of them bring on the next. */
    atomic_fetch_and(&at_work, ~(1U << watcher->probe->index));
    trap_allowance_stop(&watcher->allowance);
}

int watcher_start(struct watcher *watcher)
{
    int err = 0;

    if (!claims)
        claims = pages_reserve(MAX_THREADS * sizeof(*claims));
    if (!watcher->watches)
        watcher->watches = pages_reserve(MAX_THREADS * sizeof(*watcher->watches));
    if (!claims || !watcher->watches)
        return -ENOMEM;
    atomic_store(&watcher->failure, 0);
    threads_lock();
    atomic_fetch_or(&at_work, 1U << watcher->probe->index);
    for (uint32_t i = 0; i < threads_slot_count() && !err; i++)
        if (thread_slot(i)->tid)
            err = open_watch(watcher, thread_slot(i));
    if (err)
        stop_locked(watcher);
    threads_unlock();
    return err;
}

void watcher_stop(struct watcher *watcher)
{
    threads_lock();
    stop_locked(watcher);
    threads_unlock();
}

void watchers_thread_added(struct thread *thread, bool own)
{
    (void)own;
    for (uint32_t rest = watchers_at_work(); rest; rest &= rest - 1) {
        struct watcher *watcher = &watchers[__builtin_ctz(rest)];
        const int err = open_watch(watcher, thread);

        if (err)
            atomic_store(&watcher->failure, err);
    }
}

void watchers_thread_removed(struct thread *thread)
{
    for (uint32_t rest = watchers_at_work(); rest; rest &= rest - 1)
        close_watch(&watchers[__builtin_ctz(rest)], thread);
}

void watchers_pause_here(bool paused)
{
    const struct thread *thread = watchers_at_work() ? thread_current() : NULL;

    /* The claim keeps a handler from enabling them again. */
    if (thread && paused)
        (void)watches_claim(thread);
    for (uint32_t rest = thread ? watchers_at_work() : 0; rest; rest &= rest - 1) {
        const struct watch *watch = &watchers[__builtin_ctz(rest)].watches[thread_index(thread)];

        if (watch->open && watch->duty.phase != DUTY_RESTING)
            event_switch(watch->fd, !paused);
    }
    if (thread && !paused)
        watches_release(thread);
}

void watchers_halt(void)
{
    for (uint32_t rest = atomic_exchange(&at_work, 0); rest; rest &= rest - 1) {
        const struct watch *watches = watchers[__builtin_ctz(rest)].watches;

        for (uint32_t i = 0; i < threads_slot_count(); i++)
            if (watches[i].open)
                event_switch(watches[i].fd, false);
    }
}

/* For a watch that has had no sample for a while. A period that is left from a burst would hide what comes next. */
static void visit(struct watcher *watcher, struct watch *watch, struct thread *thread, uint64_t now)
{
    struct kernel_reading reading;

    if (!event_read(watch->fd, &reading))
        return;
    settle_overdue(watcher, watch, thread, reading.count);
    duty_observe(&watch->duty, &watcher->allowance, &reading, thread);
    if (watch->duty.phase == DUTY_RESTING) {
        event_switch(watch->fd, false);
        return;
    }
    if (watch->duty.phase == DUTY_COUNTING)
        probe_write_mark(watcher->probe, thread, duty_take_owed(&watch->duty), RING_MARK_UNWATCHED);
    watch->least = 0;
    if (watch->period / 4 > watch_wanted_period(watcher, watch, now) + echo_among(&watcher->echo, CONF_PROBES_MAX) &&
        reading.count < watch->due) {
        event_switch(watch->fd, false);
        if (event_read(watch->fd, &reading))
            start_at_random_phase(watcher, watch, reading.count, now);
        event_switch(watch->fd, true);
    }
}

static void wake(struct watcher *watcher, struct watch *watch, const struct thread *thread, uint64_t now)
{
    struct kernel_reading reading;

    if (!event_read(watch->fd, &reading))
        return;
    duty_wake(&watch->duty, &watcher->allowance, &reading, thread);
    start_at_random_phase(watcher, watch, reading.count, now);
    watch->sampled = true;
    event_switch(watch->fd, true);
}

uint64_t watcher_tend(struct watcher *watcher, uint64_t now)
{
    const bool waking = trap_allowance_tend(&watcher->allowance, now);
    const bool visiting = now >= watcher->next_visit;

    if (waking || visiting) {
        threads_lock();
        for (uint32_t i = 0; i < threads_slot_count(); i++) {
            struct watch *watch = &watcher->watches[i];
            struct thread *thread = thread_slot(i);

            if (!watch->open || !(visiting || watch->duty.phase == DUTY_RESTING) || !watches_claim(thread))
                continue;
            if (perf_id(watch->fd) != watch->id)
                atomic_store(&watcher->failure, -EBADF);
            else if (watch->duty.phase == DUTY_RESTING && waking)
                wake(watcher, watch, thread, now);
            else if (watch->duty.phase != DUTY_RESTING && visiting && !watch->sampled)
                visit(watcher, watch, thread, now);
            else if (visiting)
                watch->sampled = false;
            watches_release(thread);
        }
        if (visiting)
            watcher->next_visit = now + SHORTEST_VISIT_NS + threads_count() * VISIT_NS_PER_THREAD;
        threads_unlock();
    }
    return trap_allowance_next(&watcher->allowance, now);
}
