/* One timer for the whole process, whose signal goes to whichever thread is running. */
#include <errno.h>
#include <sys/time.h>

#include "agent/sample/interrupt.h"
#include "agent/sources/cpu/engine.h"
#include "base/clock.h"

static _Atomic bool running;
static _Atomic uint64_t sampled_until; /* on the process's CPU clock */

static bool on_signal(const siginfo_t *info, const ucontext_t *context, uint64_t start)
{
    uint64_t last = atomic_load(&sampled_until);
    uint64_t now;

    if (info->si_code != SI_KERNEL || !atomic_load(&running))
        return false;
    /* Signals merge when several threads run, and report no overruns, so the clock gives the weight. */
    now = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    while (now > last && !atomic_compare_exchange_weak(&sampled_until, &last, now))
        continue;
    interrupt_sample(NULL, thread_current(), context, start, now > last ? now - last : 0);
    return true;
}

static int arm(uint64_t period)
{
    const struct timeval interval = {(time_t)(period / NS_PER_S), (suseconds_t)(period % NS_PER_S / NS_PER_US)};

    return setitimer(ITIMER_PROF, &(struct itimerval){interval, interval}, NULL) == 0 ? 0 : -errno;
}

static int start(void)
{
    struct itimerval current;
    int err = getitimer(ITIMER_PROF, &current) == 0 ? 0 : -errno;

    if (!err && (timerisset(&current.it_value) || timerisset(&current.it_interval)))
        err = -EBUSY;
    if (!err)
        err = interrupt_use_sigprof(on_signal);
    if (err)
        return err;
    atomic_store(&sampled_until, clock_ns(CLOCK_PROCESS_CPUTIME_ID));
    atomic_store(&running, true);
    err = arm(cpu_period());
    atomic_store(&running, err == 0);
    return err;
}

static void retune(void)
{
    (void)arm(cpu_period());
}

static void stop(void)
{
    struct sigaction current;

    /* A library that has taken the signal has most likely set the timer too. */
    if (interrupt_has_sigprof() || (sigaction(SIGPROF, NULL, &current) == 0 && current.sa_handler == SIG_DFL))
        (void)arm(0);
    atomic_store(&running, false);
}

const struct engine itimer_engine = {.id = RING_ENGINE_ITIMER, .start = start, .retune = retune, .stop = stop};
