/* Preloaded, it makes the CPU clocks of threads move in steps of 10 ms, as gVisor's do. */
#include <dlfcn.h>
#include <time.h>

enum {
    TICK_NS = 10000000,
};

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's names are reserved
int clock_gettime(clockid_t clock, struct timespec *time)
{
    static int (*real)(clockid_t, struct timespec *);

    if (!real)
        real = (typeof(real))dlsym(RTLD_NEXT, "clock_gettime");

    const int result = real(clock, time);

    if (result == 0 && (clock < 0 || clock == CLOCK_THREAD_CPUTIME_ID))
        time->tv_nsec -= time->tv_nsec % TICK_NS;
    return result;
}
