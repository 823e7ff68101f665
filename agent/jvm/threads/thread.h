/* The agent's own table of the process's threads. It stands in for thread-local storage, which handlers cannot use. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "agent/base/long_walks.h"
#include "agent/jvm/threads/context.h"
#include "base/clock.h"
#include "ring/layout.h"

enum {
    MAX_THREADS = 1 << 16,
    THREAD_NAME_SIZE = 128,
    THREAD_NO_TIMER = -1,
};

/* A slot is reused but never freed, so a pointer to one is always safe to read. */
struct thread {
    _Alignas(64) _Atomic uintptr_t java_thread; /* HotSpot's JavaThread, while the thread is attached */
    _Atomic uint64_t cached_name;               /* see thread_ref() */
    _Atomic uint32_t edition;                   /* of the slot's owner and names; odd while they change */
    pid_t tid;                                  /* 0 in a free slot */
    bool found;                                 /* by a scan, so it will not tell us when it ends */
    uint8_t name_length;
    uint8_t names_asked;
    uint32_t next_free;
    uint64_t java_id;
    _Atomic uint32_t parks;          /* how often it has entered and left Unsafe.park(), so odd while it is there */
    _Atomic uint32_t timers_made[2]; /* in this slot, for each use: the latest's signals carry the count */

    struct {
        _Atomic int timer;
        _Atomic int perf_fd; /* plus one */
        uint64_t period;     /* the timer's interval */
        uint64_t expiry;     /* the next, on the thread's CPU clock as the following three */
        uint64_t covered;    /* how far its samples' weights reach, which is where the period of `expiry` starts */
        uint64_t last_seen;  /* by the search for idle threads */
        uint64_t sampled;    /* the weight of its samples so far */
        uint64_t perf_id;
        bool from_birth;
        bool masked;     /* it has been seen to block the timer's signal */
        bool every_tick; /* it is young, and was drawn to be sampled on each tick */
        bool untimed;
        bool perf_aligning; /* its event counts the distance to `expiry`, rather than the period */
        _Atomic(void *) perf_pages;
    } cpu;

    struct long_walks long_walks; /* for its handlers alone */

    struct {
        _Atomic int timer;
        _Atomic uint64_t owed; /* wall time for which the thread was seen running, waiting for its next signal */
        uint64_t owed_since;
        uint64_t cpu_clock; /* at the last visit */
        uint32_t edition;
        uint32_t generation;
        uint32_t parks; /* when `stack` was walked */
        ring_ref stack;
        uint8_t state;
        bool linked;
        bool may_await_lock;
        struct ring_link link;
    } wall;

    struct thread_context trace;

    struct thread_allocation {
        uint32_t interval;  /* with which the JVM drew the distance to its next sample */
        float gaps, unseen; /* recent sums, in intervals: of the bytes between samples, and of their estimates */
        uint64_t position;  /* all that it had allocated at its last sample */
    } alloc;

    char name[THREAD_NAME_SIZE]; /* Java's, in modified UTF-8 */
};

/* Told of each thread that comes or goes, with the table locked. `own`: the caller is that thread, at its start. */
struct thread_observer {
    void (*added)(struct thread *thread, bool own);
    void (*removed)(struct thread *thread);
};

/* Return: 0 or a negative errno. */
int threads_start(const struct thread_observer *observer);

/* Guards the adding and removing of threads and their timers. Never held across a call into the JVM. */
void threads_lock(void);
void threads_unlock(void);

/* Adds the calling thread unless it is there; it leaves the table when it ends. Return: NULL if full or ending. */
struct thread *thread_enter(bool just_started);

/* These need the lock. A thread that has just left the table is not added again. */
struct thread *thread_find(pid_t tid);
struct thread *thread_add_found(pid_t tid);
void thread_remove(struct thread *thread);
uint32_t threads_count(void);
void thread_set_java_name(struct thread *thread, uint64_t java_id, const char *name);

/* Notes that a thread has been attached to the JVM, or with 0 that it no longer is. It needs no lock. */
void thread_set_java(struct thread *thread, uintptr_t java_thread);
uint32_t threads_java_count(void);

/* Slots up to the highest ever used; a slot's thread may leave at any moment. */
uint32_t threads_slot_count(void);
struct thread *thread_slot(uint32_t index);
uint32_t thread_index(const struct thread *thread);

/* The rest is safe in a signal handler. */

/* The calling thread, or NULL if it is not in the table. */
struct thread *thread_current(void);

/* The agent's own thread, which is not in the table, says once that it is. */
void agent_thread_set_here(void);
bool agent_thread_is_here(void);

pid_t current_tid(void);

static inline clockid_t thread_cpu_clock(pid_t tid)
{
    /* The kernel's encoding of "this thread's scheduler clock". */
    return (clockid_t)(~(uint32_t)tid << 3 | 6);
}

/* Return: 0 once the thread has ended. */
static inline uint64_t thread_cpu_time(const struct thread *thread)
{
    return clock_ns(thread_cpu_clock(thread->tid));
}
