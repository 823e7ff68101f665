/* What makes the signals for CPU samples. Every call is made with the thread table locked. */
#pragma once

#include "agent/jvm/threads/thread.h"

/* The CPU time between a thread's samples now; 0 while the source is off. Context: any. */
uint64_t cpu_period(void);

/* Any function may be NULL. Those that return an int give 0 or a negative errno. */
struct engine {
    enum ring_engine id;
    int (*start)(void);
    void (*retune)(void); /* cpu_period() has changed */
    void (*tend)(void);   /* about twice a second */
    void (*stop)(void);
    int (*attach)(struct thread *thread, bool own);
    void (*detach)(struct thread *thread); /* also called for a thread that was never attached */
};

extern const struct engine timer_engine;
extern const struct engine itimer_engine;
extern const struct engine perf_engine;
