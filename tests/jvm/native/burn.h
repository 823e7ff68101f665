#pragma once

#include <stdint.h>
#include <time.h>

/* Keeps a function whole and under its own name. */
#define APART __attribute__((noinline, used))

static inline int64_t nanos_on(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static inline int64_t thread_nanos(void)
{
    return nanos_on(CLOCK_THREAD_CPUTIME_ID);
}

/* Uses this much of the thread's CPU time. */
APART static void burn(int64_t nanos)
{
    for (const int64_t end = thread_nanos() + nanos; thread_nanos() < end;)
        for (volatile int i = 0; i < 100000; i = i + 1)
            ;
}
