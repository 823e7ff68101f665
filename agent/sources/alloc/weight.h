/* What an object that the JVM's heap sampler reports stands for. */
#pragma once

#include "agent/jvm/threads/thread.h"

enum {
    WEIGHT_JVM_INTERVAL = 512 << 10, /* the JVM's default */
};

/* Learns where a thread's allocation buffer is described. Weights are less exact if it cannot. */
void weight_start(void);

/*
 * weight_of() - the bytes that an object of `size` stands for, which the caller has just allocated.
 * `interval` is the JVM's at this moment. `thread` is the caller, or NULL.
 * Return: 0 for an object that was reported only through an error of the sampler.
 */
uint64_t weight_of(struct thread *thread, uint64_t size, uint32_t interval);

/* A thread's allocation buffer, and all that the thread allocated before it. */
struct buffer_use {
    uint64_t used, room, retired;
};

/* The arithmetic of weight_of(). Either pointer may be NULL. */
uint64_t weight_estimate(struct thread_allocation *thread, uint64_t size, uint32_t interval,
                         const struct buffer_use *buffer);

/* The longest interval at which the weights of what is being allocated lately can be trusted. */
uint32_t weight_longest_interval(void);
