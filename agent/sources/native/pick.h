/*
 * Choosing the blocks to follow, without bias, in three steps. Each thread counts bytes down to its next candidate,
 * with exponential gaps. Candidates are thinned by caller and size, so that a busy site does not crowd out a slow leak,
 * and then to the rate of the whole process. Context: wherever malloc() is called. Nothing here waits or allocates.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "conf/conf.h"

enum {
    COUNTDOWN_BITS = 10
};

/*
 * In place of thread-local storage, which a library that is loaded late gets only through malloc(). Threads that share
 * one may lose each other's updates, which does no harm: the gaps have no memory.
 */
struct countdown {
    _Alignas(64) _Atomic uint64_t left;
    _Atomic uint64_t mean; /* with which it was drawn; 0 at first */
    _Atomic uint64_t drawn_at;
};

extern struct countdown countdowns[1 << COUNTDOWN_BITS] __attribute__((visibility("hidden")));
extern _Atomic bool picking __attribute__((visibility("hidden")));

static inline __attribute__((always_inline)) uintptr_t thread_pointer(void)
{
    uintptr_t pointer;

#if defined(__x86_64__)
    __asm__("mov %%fs:0, %0" : "=r"(pointer));
#else
    __asm__("mrs %0, tpidr_el0" : "=r"(pointer));
#endif
    return pointer;
}

static inline __attribute__((always_inline)) struct countdown *own_countdown(void)
{
    return &countdowns[(thread_pointer() >> 12) * 0x9e3779b97f4a7c15ULL >> (64 - COUNTDOWN_BITS)];
}

static inline __attribute__((always_inline)) bool is_candidate(uint64_t size)
{
    struct countdown *countdown = own_countdown();
    const uint64_t left = atomic_load_explicit(&countdown->left, memory_order_relaxed);

    if (__builtin_expect(size > left, 0))
        return true;
    atomic_store_explicit(&countdown->left, left - size, memory_order_relaxed);
    return false;
}

/* For a candidate, with the frame that the allocator returns to. errno is left alone. */
void pick_consider(uintptr_t address, uint64_t size, uintptr_t pc, uintptr_t sp, uintptr_t fp);

/* The rest is for the agent's thread. With NULL it stops. */
void pick_configure(const struct conf_throttle *setting);

/* Lowers the rate of each caller until all fit that of the process, whose own thinning favours the busiest. */
void pick_share(uint64_t now);

/* Keeps room in the table: those that stay take on the weight of those that go. */
void pick_thin(void);
