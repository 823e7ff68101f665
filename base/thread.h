/* Starting a thread. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

struct thread_plan {
    void *(*run)(void *argument);
    void *argument;
    size_t stack_size;   /* 0 for libc's own */
    bool blocks_signals; /* all but its own faults; otherwise it has the caller's mask */
};

/* With NULL for `joinable` the thread is detached. Return: 0 or a negative errno. */
int thread_start(struct thread_plan plan, pthread_t *joinable);
