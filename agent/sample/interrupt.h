/* The signals that interrupt a running thread, and the sample taken when one does. */
#pragma once

#include <signal.h>

#include "agent/jvm/threads/thread.h"
#include "agent/walk/scratch.h"
#include "schema/machine_code.h"

/* What a timer on a thread's CPU clock is for. */
enum timer_use {
    TIMER_FOR_CPU,
    TIMER_FOR_WALL,
};

/*
 * Timers on a thread's CPU clock. One expires only while its thread runs, so it never wakes a blocked thread.
 * The first two need the thread table locked.
 */
int thread_timer_create(struct thread *thread, enum timer_use use);
void thread_timer_delete(struct thread *thread, enum timer_use use);
int thread_timer_arm(struct thread *thread, enum timer_use use, int flags, uint64_t expiry, uint64_t interval);

/* The signal that those timers send; 0 if there are none yet. */
int interrupt_timer_signal(void);

/* With the table locked. Return: whether a library has taken that signal. Timers made from now on use another. */
bool interrupt_lost_timer_signal(void);

/* The least delay that is sure to end on a tick, rather than while the timer is being armed. */
#define NEXT_TICK_NS 20000

/* The perf events of probes that are disabled while a handler runs. */
struct paused_watches {
    struct thread *thread; /* NULL if none was claimed */
    uint32_t paused;
};

/* Return: the weight of this expiry of a thread's timer for CPU samples. */
typedef uint64_t expired_function(struct thread *thread, uint32_t overruns);
/* Return: where in machine code a CPU sample fell. The scratch's stack is empty before and after. */
typedef struct ring_place locate_function(struct scratch *scratch, const ucontext_t *context);
/* The scratch has the stack of the thread, whose memory can be read. */
typedef void walked_function(struct scratch *scratch, struct thread *thread);
typedef struct paused_watches pause_function(void);
typedef void resume_function(struct paused_watches pause);

/* What sources add to a handler. Each is called once for a signal at most, and is NULL until its source needs it. */
extern struct interrupt_hooks {
    _Atomic(expired_function *) expired; /* set before any timer for CPU samples is made */
    _Atomic(locate_function *) locate;
    _Atomic(walked_function *) walked;
    _Atomic(pause_function *) pause;
    _Atomic(resume_function *) resume; /* set before `pause` */
} interrupt_hooks;

/* Keep what a handler does in between out of the probes' counts. They call no function of libc. */
struct paused_watches interrupt_pause_watches(void);
void interrupt_resume_watches(struct paused_watches pause);

/* Context: signal handler. Return: false if the signal is somebody else's. */
typedef bool sigprof_function(const siginfo_t *info, const ucontext_t *context, uint64_t start);

/* Has `handle` see each SIGPROF first. Return: 0 or a negative errno. */
int interrupt_use_sigprof(sigprof_function *handle);

/* False once a library has put its own handler in the place of ours. */
bool interrupt_has_sigprof(void);

/* Those whose perf events send the timers' signal, in the order in which they are asked whether one is theirs. */
enum overflow_user {
    OVERFLOW_FOR_CPU,
    OVERFLOW_FOR_PROBES,
    OVERFLOW_USERS,
};

/*
 * Context: signal handler. It has called no function of libc so far, and must leave errno alone.
 * Return: false if the signal is somebody else's.
 */
typedef bool overflow_function(const siginfo_t *info, const ucontext_t *context);

/* With the table locked: has `handle` see each such signal that a descriptor sends. Return: the signal, or 0. */
int interrupt_share_signal(enum overflow_user user, overflow_function *handle);

/* When in doubt it says yes. */
bool interrupt_is_handled_by(int number, void (*handler)(int, siginfo_t *, void *));

/*
 * interrupt_sample() - walk the interrupted thread, and write its CPU sample and any wall time that it is owed.
 * `scratch` may hold kernel frames already; if it is NULL, one is claimed. `thread` may be NULL.
 */
void interrupt_sample(struct scratch *scratch, struct thread *thread, const ucontext_t *context, uint64_t time,
                      uint64_t cpu_weight);
