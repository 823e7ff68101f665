#include "agent/sources/probe/kernel/hit.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>

#include "agent/base/guard/chain.h"
#include "agent/base/guard/guard.h"
#include "agent/jvm/patches.h"
#include "agent/sample/budget.h"
#include "agent/sample/interrupt.h"
#include "agent/sample/sample.h"
#include "agent/sources/probe/kernel/watch.h"
#include "agent/walk/walk.h"
#include "base/clock.h"

/* Older headers lack these two: the code of a deferred event's SIGTRAP, and where its siginfo has our magic. */
enum {
    CODE_TRAP_PERF = 6,
    PERF_DATA_OFFSET = 24,
};

#define RUN_SAMPLES 256
#define QUICK_SAMPLE_NS (2 * NS_PER_MS)
#define LEAST_WORK_NS (40 * NS_PER_US)

static struct sigaction trap_before;

struct hit {
    struct thread *thread;
    const ucontext_t *context;
    int fd; /* of the event that sent the signal; -1 for a deferred one */
    uint64_t time;
    bool faults_blocked;
};

static bool is_at_breakpoint(const struct kernel_event *event, const struct hit *hit)
{
    return context_pc(hit->context) - event->address <= BREAKPOINT_SKID;
}

/* Signals that are sent at the same moment become one, so it may speak for other events than its sender. */
static bool could_be_here(const struct kernel_event *event, const struct hit *hit)
{
    return event->access == CONF_PROBE_EXECUTE ? is_at_breakpoint(event, hit) : event->deferred == (hit->fd < 0);
}

/* A PMU with more events than counters takes them in turns. */
static uint64_t allow_for_turns(struct watch *watch, const struct kernel_reading *reading, uint64_t weight)
{
    const double enabled = (double)(reading->enabled_ns - watch->enabled_ns);
    const double running = (double)(reading->running_ns - watch->running_ns);

    watch->enabled_ns = reading->enabled_ns;
    watch->running_ns = reading->running_ns;
    return running > 0 && enabled > running ? (uint64_t)((double)weight * enabled / running) : weight;
}

static void walk(struct scratch *scratch, const struct watcher *watcher, const struct hit *hit)
{
    const uintptr_t java_thread = atomic_load_explicit(&hit->thread->java_thread, memory_order_relaxed);
    const struct conf_probe *spec = &watcher->probe->spec;

    /* The hit was in a signal handler, such as our own, or somewhere else where it could not be delivered. */
    if (!could_be_here(&watcher->event, hit))
        scratch_mark(scratch, RING_MARK_SIGNALS_BLOCKED);
    else if (spec->access == CONF_PROBE_EXECUTE && !spec->number && context_pc(hit->context) == watcher->event.address)
        walk_entered(scratch, java_thread, hit->context);
    else
        walk_interrupted(scratch, java_thread, hit->context);
}

/*
 * Whatever the throttle says, and sooner than the budget could, a thread that does little but take samples gets fewer.
 * That also ends any chain of samples that cause each other.
 */
static void hold_back(struct watch *watch, const struct kernel_reading *reading, uint64_t now)
{
    const bool is_quick = now - watch->run_start < RUN_SAMPLES * QUICK_SAMPLE_NS;

    if (++watch->run < RUN_SAMPLES && is_quick)
        return;
    if (is_quick && reading->running_ns - watch->run_running_ns < RUN_SAMPLES * LEAST_WORK_NS)
        watch->least = 2 * watch->period + 1;
    else
        watch->least /= 2;
    watch->run = 0;
    watch->run_start = now;
    watch->run_running_ns = reading->running_ns;
}

/* For a watch that takes no sample now: this handler's own doing is not to bring on its next. */
static void step_aside(struct watch *watch, uint64_t count, uint64_t echo)
{
    const uint64_t due = watch->due;

    watch_set_period(watch, count, (count < due ? due - count : 1) + echo);
    /* Its signal is on its way. */
    if (count >= due)
        watch->due = due;
}

/* `echo` is how often the event occurs between this handler's enabling it and the next one's disabling it. */
static void sample_if_due(struct watcher *watcher, struct watch *watch, const struct hit *hit, uint64_t echo)
{
    struct kernel_reading reading;

    if (!event_read(watch->fd, &reading))
        return;
    watch->credited += (int64_t)echo;
    if (reading.count < watch->due || (watch->fd != hit->fd && !could_be_here(&watcher->event, hit))) {
        if (echo)
            step_aside(watch, reading.count, echo);
        return;
    }
    hold_back(watch, &reading, hit->time);

    const uint64_t period = watch_wanted_period(watcher, watch, hit->time);
    const int64_t hits = (int64_t)(reading.count + period / 2) - watch->credited;
    struct scratch *scratch = hits > 0 ? scratch_claim() : NULL;

    if (scratch) {
        const uint64_t weight = duty_weigh(&watch->duty, allow_for_turns(watch, &reading, (uint64_t)hits));

        walk(scratch, watcher, hit);
        if (watch->duty.too_hot && scratch->depth <= RING_MAX_FRAMES)
            scratch_mark(scratch, RING_MARK_TOO_HOT);
        probe_write(watcher->probe, scratch, hit->thread, hit->time, weight);
        scratch_release(scratch);
        watch->credited += hits;
    }
    watch->sampled = true;
    watch_set_period(watch, reading.count, period + echo);
    duty_observe(&watch->duty, &watcher->allowance, &reading, hit->thread);
}

/* Return: false if the signal came out of turn, ahead of a fault; see install_for_traps(). */
static bool unblock_faults(const ucontext_t *context)
{
    sigset_t signals;

    if (sigismember(&context->uc_sigmask, SIGTRAP) || sigpending(&signals) != 0 || !guard_works_under(&signals))
        return false;
    sigemptyset(&signals);
    sigaddset(&signals, SIGSEGV);
    sigaddset(&signals, SIGBUS);
    return pthread_sigmask(SIG_UNBLOCK, &signals, NULL) == 0;
}

static __attribute__((noinline)) void sample_all(uint32_t paused, struct hit *hit)
{
    const int saved_errno = errno;

    hit->time = ring_now();
    if (hit->faults_blocked && !unblock_faults(hit->context))
        paused = 0;
    for (; paused; paused &= paused - 1) {
        struct watcher *watcher = &watchers[__builtin_ctz(paused)];

        sample_if_due(watcher, &watcher->watches[thread_index(hit->thread)], hit,
                      echo_among(&watcher->echo, (uint32_t)__builtin_popcount(paused)));
    }
    sample_charge(hit->time - (uint64_t)BUDGET_SIGNAL_NS);
    errno = saved_errno;
}

/*
 * A probe may be on anything that a sample needs, from memcpy() to read(). So the thread's watches are disabled
 * meanwhile, and outside that stretch no function of libc is called: not even the one behind errno.
 */
static struct paused_watches hit_pause(void)
{
    struct thread *thread = watchers_at_work() ? thread_find((pid_t)bare_syscall(SYS_gettid, 0, 0, 0)) : NULL;
    uint32_t paused = 0;

    if (!thread || !watches_claim(thread))
        return (struct paused_watches){0};
    for (uint32_t rest = watchers_at_work(); rest;) {
        const int last = 31 - __builtin_clz(rest);
        const struct watch *watch = &watchers[last].watches[thread_index(thread)];

        rest ^= 1U << last;
        if (watch->open && watch->duty.phase != DUTY_RESTING && event_switch(watch->fd, false))
            paused |= 1U << last;
    }
    return (struct paused_watches){thread, paused};
}

static void enable_again(struct paused_watches pause)
{
    for (uint32_t rest = pause.paused & watchers_at_work(); rest; rest &= rest - 1) {
        const struct watch *watch = &watchers[__builtin_ctz(rest)].watches[thread_index(pause.thread)];

        if (watch->open && watch->duty.phase != DUTY_RESTING)
            event_switch(watch->fd, true);
    }
    if (pause.thread)
        watches_release(pause.thread);
}

static void hit_resume(struct paused_watches pause)
{
    for (uint32_t rest = pause.paused; rest; rest &= rest - 1) {
        const struct watcher *watcher = &watchers[__builtin_ctz(rest)];
        struct watch *watch = &watcher->watches[thread_index(pause.thread)];
        const uint64_t echo = echo_among(&watcher->echo, (uint32_t)__builtin_popcount(pause.paused));
        struct kernel_reading reading;

        /* A breakpoint's echo comes only of its own signal. */
        if (echo && watcher->event.type == PERF_TYPE_TRACEPOINT && event_read(watch->fd, &reading)) {
            watch->credited += (int64_t)echo;
            step_aside(watch, reading.count, echo);
        }
    }
    enable_again(pause);
}

static void on_hit(int fd, const ucontext_t *context, bool faults_blocked)
{
    const struct paused_watches pause = hit_pause();
    struct hit hit = {.thread = pause.thread, .context = context, .fd = fd, .faults_blocked = faults_blocked};

    if (pause.paused)
        sample_all(pause.paused, &hit);
    enable_again(pause);
}

static bool on_overflow(const siginfo_t *info, const ucontext_t *context)
{
    on_hit(info->si_fd, context, false);
    return true;
}

static void on_trap(int number, siginfo_t *info, void *context)
{
    const uint64_t *data = (const uint64_t *)((const uint8_t *)info + PERF_DATA_OFFSET);

    if (info->si_code == SI_SIGIO || (info->si_code == CODE_TRAP_PERF && *data == KERNEL_EVENT_MAGIC)) {
        on_hit(info->si_code == SI_SIGIO ? info->si_fd : -1, context, true);
    } else if (info->si_code == SI_USER && info->si_pid == 0) {
        /* With the user's queue of signals full, the kernel sends a descriptor's without saying whose it is. */
        on_hit(INT_MAX, context, true);
    } else if (!chain_signal(&trap_before, number, info, context)) {
        (void)sigaction(number, &trap_before, NULL);
        (void)raise(number);
    }
}

/*
 * When a thread faults, the kernel first delivers a SIGTRAP of perf's that was pending, even a blocked one. The fault
 * would then seem to be at our handler's first instruction, and whoever expects it, the JVM or the guard, would not
 * know it. So this handler starts with every signal blocked, and the fault waits until it has returned.
 */
static bool install_for_traps(void)
{
    struct sigaction action = {.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};

    sigfillset(&action.sa_mask);
    return sigaction(SIGTRAP, NULL, &trap_before) == 0 && patch_handler(PATCH_SIGTRAP, &action) == 0;
}

bool hit_has_signal(int number)
{
    return number == SIGTRAP ? interrupt_is_handled_by(SIGTRAP, on_trap) : interrupt_timer_signal() == number;
}

int hit_choose_signal(bool deferred)
{
    static bool traps_installed;
    int number;

    interrupt_hooks.resume = hit_resume;
    interrupt_hooks.pause = hit_pause;
    if (!deferred) {
        threads_lock();
        number = interrupt_share_signal(OVERFLOW_FOR_PROBES, on_overflow);
        threads_unlock();
        return number;
    }
    if (!traps_installed)
        traps_installed = install_for_traps();
    return traps_installed && hit_has_signal(SIGTRAP) ? SIGTRAP : 0;
}
