#include "agent/sample/interrupt.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/base/guard/chain.h"
#include "agent/jvm/patches.h"
#include "agent/sample/link.h"
#include "agent/sample/sample.h"
#include "agent/walk/walk.h"
#include "base/clock.h"

/* The kernel's struct sigevent; libcs disagree on how to name its thread id. */
struct kernel_sigevent {
    uint64_t value;
    int32_t number;
    int32_t notify;
    int32_t tid;
    int32_t padding[11];
};

static _Atomic int timer_signal;
static uint64_t timers_allowed;
static uint64_t timer_count;
static _Atomic(sigprof_function *) sigprof_handle;
static _Atomic(overflow_function *) overflow_handles[OVERFLOW_USERS];
static struct sigaction sigprof_before;

struct interrupt_hooks interrupt_hooks;

struct paused_watches interrupt_pause_watches(void)
{
    pause_function *pause = atomic_load_explicit(&interrupt_hooks.pause, memory_order_acquire);

    return pause ? pause() : (struct paused_watches){0};
}

void interrupt_resume_watches(struct paused_watches pause)
{
    if (pause.thread)
        interrupt_hooks.resume(pause);
}

void interrupt_sample(struct scratch *scratch, struct thread *thread, const ucontext_t *context, uint64_t time,
                      uint64_t cpu_weight)
{
    const uintptr_t java_thread = thread ? atomic_load_explicit(&thread->java_thread, memory_order_relaxed) : 0;
    const uint64_t owed = thread ? atomic_exchange_explicit(&thread->wall.owed, 0, memory_order_relaxed) : 0;
    struct sample sample = {.kind = RING_SAMPLE_CPU, .time = time, .weight = cpu_weight};
    /* (W) Acquire, pairs with (V) in the source of machine code. */
    locate_function *locate = atomic_load_explicit(&interrupt_hooks.locate, memory_order_acquire);
    const uint64_t weight = cpu_weight ? cpu_weight : owed;
    const struct interrupted_at at = {context_pc(context), context_sp(context)};
    const bool walks = !thread || !long_walks_hold(&thread->long_walks, at, weight);
    struct ring_place place;

    if (!scratch && weight)
        scratch = scratch_claim();
    if (!scratch) {
        sample_lose(RING_SAMPLE_CPU, cpu_weight);
        sample_lose(RING_SAMPLE_WALL, owed);
        return;
    }
    if (walks && cpu_weight && locate) {
        place = locate(scratch, context);
        sample.place = &place;
    }
    if (walks) {
        walk_interrupted(scratch, java_thread, context);
        link_capture(scratch, thread);
    } else {
        scratch_clear_stack(scratch);
        scratch_mark(scratch, RING_MARK_OWN_WORK);
    }
    if (cpu_weight) {
        sample_write(scratch, thread, &sample);
        ring_count(ring_file, RING_COUNTER_SAMPLES_CPU, 1);
    }
    if (owed) {
        const bool in_native = java_thread && guard_works_under(&context->uc_sigmask) &&
                               guard_u32(java_thread + hotspot.thread.state) == hotspot.state.in_native;

        sample.kind = RING_SAMPLE_WALL;
        sample.state = in_native ? RING_STATE_NATIVE : RING_STATE_RUNNING;
        sample.weight = owed;
        sample.place = NULL;
        sample_write(scratch, thread, &sample);
    }

    walked_function *walked = atomic_load_explicit(&interrupt_hooks.walked, memory_order_acquire);

    if (walks && walked && java_thread && guard_works_under(&context->uc_sigmask))
        walked(scratch, thread);
    scratch_release(scratch);
    if (thread)
        long_walks_note(&thread->long_walks, at, walks ? ring_now() - time : 0, weight);
}

static _Atomic int *timer_of(struct thread *thread, enum timer_use use)
{
    return use == TIMER_FOR_CPU ? &thread->cpu.timer : &thread->wall.timer;
}

static __attribute__((noinline)) void on_expiry(const siginfo_t *info, const ucontext_t *context)
{
    const uint32_t value = (uint32_t)info->si_value.sival_int;
    const enum timer_use use = value % 2;
    const int saved_errno = errno;
    struct thread *thread;
    uint64_t start;

    if (value / 2 >= threads_slot_count())
        return;
    thread = thread_slot(value / 2);
    /* A signal can outlive its timer, and the slot may be another thread's by now. qemu garbles si_timerid. */
    if (atomic_load(timer_of(thread, use)) == THREAD_NO_TIMER ||
        (uintptr_t)info->si_value.sival_ptr >> 32 != atomic_load(&thread->timers_made[use]))
        return;
    start = ring_now();
    interrupt_sample(NULL, thread, context, start,
                     use == TIMER_FOR_CPU ? interrupt_hooks.expired(thread, (uint32_t)info->si_overrun) : 0);
    sample_charge(start);
    errno = saved_errno;
}

static void on_timer(int number, siginfo_t *info, void *context)
{
    (void)number;
    if (info->si_code == SI_TIMER) {
        const struct paused_watches pause = interrupt_pause_watches();

        on_expiry(info, context);
        interrupt_resume_watches(pause);
    }
    if (info->si_code != POLL_IN && info->si_code != SI_SIGIO)
        return;
    for (enum overflow_user user = 0; user < OVERFLOW_USERS; user++) {
        overflow_function *handle = atomic_load_explicit(&overflow_handles[user], memory_order_relaxed);

        if (handle && handle(info, context))
            return;
    }
}

static void on_sigprof(int number, siginfo_t *info, void *context)
{
    const struct paused_watches pause = interrupt_pause_watches();
    const int saved_errno = errno;
    const uint64_t start = ring_now();
    const bool ours = atomic_load(&sigprof_handle)(info, context, start);

    if (ours)
        sample_charge(start);
    errno = saved_errno;
    interrupt_resume_watches(pause);
    if (!ours)
        (void)chain_signal(&sigprof_before, number, info, context);
}

/* Handlers stay for good: a signal may still be on its way when its timer has gone. */
static int install(enum patch patch, void (*handler)(int, siginfo_t *, void *))
{
    /* SA_ONSTACK is for threads of runtimes, such as Go's, whose own stacks have no room for a handler. */
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};

    /* Another profiler's timer expires on the same tick, and must find the application running, not us. */
    sigfillset(&action.sa_mask);
    sigdelset(&action.sa_mask, SIGSEGV);
    sigdelset(&action.sa_mask, SIGBUS);
    return patch_handler(patch, &action);
}

int interrupt_use_sigprof(sigprof_function *handle)
{
    if (atomic_exchange(&sigprof_handle, handle))
        return interrupt_has_sigprof() ? 0 : -EBUSY;
    return sigaction(SIGPROF, NULL, &sigprof_before) == 0 ? install(PATCH_SIGPROF, on_sigprof) : -errno;
}

bool interrupt_is_handled_by(int number, void (*handler)(int, siginfo_t *, void *))
{
    struct sigaction current;

    return sigaction(number, NULL, &current) != 0 || current.sa_sigaction == handler;
}

bool interrupt_has_sigprof(void)
{
    return interrupt_is_handled_by(SIGPROF, on_sigprof);
}

bool interrupt_lost_timer_signal(void)
{
    if (!timer_signal || interrupt_is_handled_by(timer_signal, on_timer))
        return false;
    timer_signal = 0;
    return true;
}

int interrupt_timer_signal(void)
{
    return timer_signal;
}

/*
 * Only a signal whose default action is none will do: a library may reset every handler at any moment, and any other
 * would then end the process. That also leaves SIGPROF to Flight Recorder and to other profilers.
 */
static int choose_timer_signal(void)
{
    static const enum patch harmless[] = {PATCH_SIGURG, PATCH_SIGWINCH};
    struct rlimit pending;

    /* Each timer holds one of the user's queued signals, and the application must be left its share. */
    timers_allowed = getrlimit(RLIMIT_SIGPENDING, &pending) == 0 ? pending.rlim_cur / 2 : UINT64_MAX;
    for (size_t i = 0; i < sizeof(harmless) / sizeof(*harmless); i++) {
        struct sigaction current;

        /* A library that has put our handler back has given the signal back. */
        if (sigaction(patches[harmless[i]].signal, NULL, &current) == 0 &&
            (current.sa_handler == SIG_DFL || current.sa_sigaction == on_timer) &&
            install(harmless[i], on_timer) == 0) {
            timer_signal = patches[harmless[i]].signal;
            return 0;
        }
    }
    return -EBUSY;
}

int interrupt_share_signal(enum overflow_user user, overflow_function *handle)
{
    atomic_store(&overflow_handles[user], handle);
    if (!timer_signal)
        (void)choose_timer_signal();
    return timer_signal && interrupt_is_handled_by(timer_signal, on_timer) ? timer_signal : 0;
}

int thread_timer_create(struct thread *thread, enum timer_use use)
{
    const int err = timer_signal ? 0 : choose_timer_signal();
    const uint64_t serial = atomic_fetch_add(&thread->timers_made[use], 1) + 1U;
    const struct kernel_sigevent event = {.value = serial << 32 | (thread_index(thread) * 2 + use),
                                          .number = timer_signal,
                                          .notify = SIGEV_THREAD_ID,
                                          .tid = thread->tid};
    int id;

    if (err || timer_count >= timers_allowed)
        return err ? err : -EAGAIN;
    if (syscall(SYS_timer_create, thread_cpu_clock(thread->tid), &event, &id) != 0)
        return -errno;
    timer_count++;
    atomic_store(timer_of(thread, use), id);
    return 0;
}

void thread_timer_delete(struct thread *thread, enum timer_use use)
{
    const int id = atomic_exchange(timer_of(thread, use), THREAD_NO_TIMER);

    if (id != THREAD_NO_TIMER && syscall(SYS_timer_delete, id) == 0)
        timer_count--;
}

int thread_timer_arm(struct thread *thread, enum timer_use use, int flags, uint64_t expiry, uint64_t interval)
{
    const struct itimerspec times = {.it_value = timespec_from_ns(expiry), .it_interval = timespec_from_ns(interval)};

    return syscall(SYS_timer_settime, atomic_load(timer_of(thread, use)), flags, &times, NULL) == 0 ? 0 : -errno;
}
