/*
 * Preloaded into a JVM, times every call of a profiler's signal handler, whichever profiler it is.
 * HANDLER_CLOCK_FILE names a file of zeros. Each call's nanoseconds go into the next of its 32-bit slots.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

typedef void handler_fn(int, siginfo_t *, void *);
typedef int sigaction_fn(int, const struct sigaction *, struct sigaction *);

static handler_fn *_Atomic handlers[NSIG];
static uint32_t *slots;
static size_t slot_count;
static atomic_size_t slots_used;

static int64_t nanoseconds(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

/* The monotonic clock is the cheap one to read. The thread's clock, read around it, stands in after a preemption. */
static void timed_handler(int number, siginfo_t *info, void *context)
{
    int64_t cpu_start = nanoseconds(CLOCK_THREAD_CPUTIME_ID);
    int64_t start = nanoseconds(CLOCK_MONOTONIC);

    handlers[number](number, info, context);

    int64_t elapsed = nanoseconds(CLOCK_MONOTONIC) - start;
    int64_t cpu = nanoseconds(CLOCK_THREAD_CPUTIME_ID) - cpu_start;
    size_t slot = atomic_fetch_add(&slots_used, 1);

    if (slot < slot_count)
        slots[slot] = (uint32_t)(cpu < elapsed ? cpu : elapsed);
}

static bool is_timer_signal(int number)
{
    return number == SIGPROF || number == SIGURG || (number >= SIGRTMIN && number <= SIGRTMAX);
}

static bool has_handler(const struct sigaction *action)
{
    return action && (action->sa_flags & SA_SIGINFO) && action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

/* Whoever asks for the handler in place is shown the real one. */
int sigaction(int sig, const struct sigaction *act, struct sigaction *oact)
{
    sigaction_fn *real = (sigaction_fn *)dlsym(RTLD_NEXT, "sigaction");
    struct sigaction timed;

    if (!is_timer_signal(sig))
        return real(sig, act, oact);

    handler_fn *previous = handlers[sig];

    if (has_handler(act)) {
        handlers[sig] = act->sa_sigaction;
        timed = *act;
        timed.sa_sigaction = timed_handler;
        act = &timed;
    }

    int result = real(sig, act, oact);

    if (result == 0 && oact && oact->sa_sigaction == timed_handler)
        oact->sa_sigaction = previous;
    return result;
}

__attribute__((constructor)) static void map_slots(void)
{
    const char *path = getenv("HANDLER_CLOCK_FILE");
    int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    struct stat file;

    slots = MAP_FAILED;
    if (fd >= 0 && fstat(fd, &file) == 0) {
        slot_count = (size_t)file.st_size / sizeof(*slots);
        slots = mmap(NULL, (size_t)file.st_size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, fd, 0);
    }
    if (slots == MAP_FAILED) {
        perror("HANDLER_CLOCK_FILE");
        _exit(1);
    }
    close(fd);
}
