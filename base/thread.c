#include "base/thread.h"

#include <signal.h>

static int create(const struct thread_plan *plan, size_t stack_size, pthread_t *joinable)
{
    pthread_attr_t attributes;
    pthread_t detached;
    int err = pthread_attr_init(&attributes);

    if (err)
        return -err;
    if (stack_size)
        (void)pthread_attr_setstacksize(&attributes, stack_size);
    if (!joinable)
        (void)pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    err = pthread_create(joinable ? joinable : &detached, &attributes, plan->run, plan->argument);
    (void)pthread_attr_destroy(&attributes);
    return -err;
}

int thread_start(struct thread_plan plan, pthread_t *joinable)
{
    sigset_t blocked, before;
    int err;

    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_SETMASK, plan.blocks_signals ? &blocked : NULL, &before);
    err = create(&plan, plan.stack_size, joinable);
    /* A library with much thread-local storage can leave too little of a small stack. */
    if (err && plan.stack_size)
        err = create(&plan, 0, joinable);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return err;
}
