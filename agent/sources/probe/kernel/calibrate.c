#include "agent/sources/probe/kernel/calibrate.h"

#include <pthread.h>
#include <signal.h>

#include "agent/sources/probe/kernel/watch.h"
#include "base/clock.h"
#include "base/perf.h"

enum {
    ROUNDS = 5,
    CALLS = 32,
    USUAL_TRAP_NS = 3000,
};

static sigset_t unblock(int number)
{
    sigset_t one, before;

    sigemptyset(&one);
    sigaddset(&one, number);
    pthread_sigmask(SIG_UNBLOCK, &one, &before);
    return before;
}

static uint64_t count_of(int fd)
{
    struct kernel_reading reading;

    (void)event_read(fd, &reading);
    return reading.count;
}

/* The least of some rounds, since a timer or another thread may add to any. */
static uint32_t count_around(int fd, int number, bool sends)
{
    const long process = getpid(), thread = current_tid();
    const siginfo_t info = {.si_signo = number, .si_code = SI_SIGIO};
    uint64_t least = UINT32_MAX;

    for (int round = 0; round < ROUNDS; round++) {
        const uint64_t before = count_of(fd);

        event_switch(fd, true);
        if (sends)
            (void)syscall(SYS_rt_tgsigqueueinfo, process, thread, number, &info);
        event_switch(fd, false);

        const uint64_t count = count_of(fd) - before;

        least = count < least ? count : least;
    }
    return (uint32_t)least;
}

struct echo calibrate_tracepoint(int fd, int signal)
{
    const sigset_t before = unblock(signal);
    /* Signal 0 takes the same system call, and sends nothing. */
    const uint32_t without = count_around(fd, 0, true);
    const uint32_t with = count_around(fd, signal, true);

    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return (struct echo){.per_signal = with > without ? with - without : 0, .per_switch = count_around(fd, 0, false)};
}

static __attribute__((noinline)) void target(void)
{
    __asm__ volatile("nop");
}

static uint64_t time_calls(void)
{
    const uint64_t start = ring_now();

    for (int i = 0; i < CALLS; i++)
        target();
    return (ring_now() - start) / CALLS;
}

/* Where the kernel steps over a breakpoint, a signal takes that step, and the breakpoint is hit again after it. */
static uint32_t count_repeats(int fd, int signal)
{
    const sigset_t before = unblock(signal);
    const uint64_t period = CALLS, start = count_of(fd);
    uint64_t count = CALLS;

    if (ioctl(fd, PERF_EVENT_IOC_PERIOD, &period) == 0 && perf_send_signal(fd, current_tid(), signal) == 0) {
        event_switch(fd, true);
        (void)time_calls();
        event_switch(fd, false);
        count = count_of(fd) - start;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return count > CALLS;
}

uint64_t calibrate_breakpoint(int signal, struct echo *echo)
{
    static uint64_t trap_ns;
    static uint32_t repeats = BREAKPOINT_SKID != 0;
    const struct kernel_event event = {
        .type = PERF_TYPE_BREAKPOINT, .address = (uintptr_t)target, .access = CONF_PROBE_EXECUTE};
    const int fd = trap_ns ? -1 : kernel_event_open(&event, 0, UINT32_MAX);

    if (fd >= 0) {
        event_switch(fd, true);
        for (int round = 0; round < ROUNDS; round++) {
            const uint64_t each = time_calls();

            trap_ns = round == 0 || each < trap_ns ? each : trap_ns;
        }
        event_switch(fd, false);
        repeats = count_repeats(fd, signal);
        close(fd);
    }
    *echo = (struct echo){.per_signal = repeats};
    return trap_ns ? trap_ns : USUAL_TRAP_NS;
}
