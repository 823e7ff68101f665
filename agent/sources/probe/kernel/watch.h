/*
 * A probe that the kernel counts has a `watcher`, and that has a `watch` on each thread: a perf event which sends the
 * thread a signal when a sample is due. The event's own count gives the weight, so a lost signal loses nothing.
 *
 * A thread's watches belong to whoever has claimed the thread: its own handler, or one who has the table locked.
 */
#pragma once

#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "agent/sources/probe/common/probe.h"
#include "agent/sources/probe/kernel/calibrate.h"
#include "agent/sources/probe/kernel/duty.h"
#include "base/perf.h"
#include "conf/perf_event.h"

struct watch {
    bool open;
    bool sampled; /* since the last visit */
    int fd;
    uint64_t id;      /* the kernel's, of the event */
    uint64_t period;  /* the kernel's */
    uint64_t due;     /* the count at which it next overflows */
    int64_t credited; /* the count that samples have stood for, or that was our own doing */
    uint64_t enabled_ns, running_ns;
    uint32_t run; /* samples since `run_start` */
    uint64_t run_start, run_running_ns;
    uint64_t least; /* period, while they come too fast */
    struct duty duty;
};

struct watcher {
    struct probe *probe;
    struct kernel_event event;
    struct echo echo;
    struct trap_allowance allowance;
    int signal;
    _Atomic int failure;   /* the negative errno of a thread that cannot be watched */
    struct watch *watches; /* by the index of the thread */
    uint64_t next_visit;
};

/* By the index of the probe. */
extern struct watcher watchers[CONF_PROBES_MAX];

/* A bit for each that is at work. Context: any. */
uint32_t watchers_at_work(void);

/* Watches every thread, present and future, once all but the last three members are set. Return: 0 or an errno. */
int watcher_start(struct watcher *watcher);
void watcher_stop(struct watcher *watcher);

/* For the agent's thread. Return: when it next has work. */
uint64_t watcher_tend(struct watcher *watcher, uint64_t now);

/* Disables or enables the watches of the calling thread. */
void watchers_pause_here(bool paused);

/* As in struct thread_observer. */
void watchers_thread_added(struct thread *thread, bool own);
void watchers_thread_removed(struct thread *thread);

/* Silences them all for good, since the JVM's error reporter takes SIGTRAP for another crash. Context: any. */
void watchers_halt(void);

/* The rest is safe in a signal handler. */

/* Never waits. Return: whether the caller now has the thread's watches. */
bool watches_claim(const struct thread *thread);
void watches_release(const struct thread *thread);

/* The period that a watch should have now. */
uint64_t watch_wanted_period(const struct watcher *watcher, const struct watch *watch, uint64_t now);

/* Has a disabled watch, which has reached `count`, overflow every `period` from here. */
void watch_set_period(struct watch *watch, uint64_t count, uint64_t period);

/* Return: false if the descriptor is no perf event's. */
static inline bool event_switch(int fd, bool on)
{
    return bare_syscall(SYS_ioctl, fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0) == 0;
}

static inline bool event_read(int fd, struct kernel_reading *reading)
{
    *reading = (struct kernel_reading){0};
    return bare_syscall(SYS_read, fd, (long)reading, sizeof(*reading)) == sizeof(*reading);
}
