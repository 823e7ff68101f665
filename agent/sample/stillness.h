/*
 * Proof that another thread has not run while it was read: stillness_begin(), stillness_walk(), any other reads, and
 * stillness_holds(). Context: the agent's thread, after guard_ready().
 */
#pragma once

#include "agent/jvm/threads/thread.h"
#include "agent/walk/scratch.h"

struct stillness {
    uintptr_t java_thread;
    uint64_t cpu_time;
    uint32_t edition;
    uint32_t state;
    uintptr_t innermost; /* the walk's first method */
    uint64_t digest;
};

/* Whether a thread can run without moving its CPU clock, which in gVisor moves only at a tick. */
bool stillness_clocks_are_coarse(void);

/* Return: false unless it is a live thread of the JVM. */
bool stillness_begin(const struct thread *thread, struct stillness *stillness);

/* Puts its Java frames in the scratch. Return: false if it runs Java code or is in the JVM, so they cannot be read. */
bool stillness_walk(struct scratch *scratch, struct stillness *stillness);

/* With a coarse clock it walks into the scratch again, and demands the same frames. */
bool stillness_holds(struct scratch *scratch, const struct thread *thread, const struct stillness *stillness);
