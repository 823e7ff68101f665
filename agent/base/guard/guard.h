/*
 * Reads of memory that may not be there. A load that faults yields 0 and execution goes on.
 *
 * As in the kernel's exception table, each load lists its own address and where to resume, so the normal path costs
 * nothing and no state is kept for each thread. Context: any, once guard_install() has succeeded, provided that
 * guard_ready() has just said so and the thread does not block SIGSEGV or SIGBUS.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* guard_word(), guard_u32(), guard_u16() and guard_u8(), each of an address; and the context_ accessors. */
#if defined(__x86_64__)
#include "agent/base/guard/x86_64/context.h"
#include "agent/base/guard/x86_64/loads.h"
#elif defined(__aarch64__)
#include "agent/base/guard/aarch64/context.h"
#include "agent/base/guard/aarch64/loads.h"
#else
#error "ringprof has not been ported to this processor"
#endif

static inline int32_t guard_i32(uintptr_t address)
{
    return (int32_t)guard_u32(address);
}

/* Return: whether all of it could be read. */
bool guard_copy(void *to, uintptr_t from, size_t size);

/*
 * guard_install() - put our handler of SIGSEGV and SIGBUS ahead of the JVM's, which must be in place.
 * Return: 0 or a negative errno.
 */
int guard_install(void);

/*
 * guard_ready() - make sure that a fault would reach us, before a run of guarded reads. scratch_claim() does it.
 * Context: any; one system call as a rule, and errno is left alone.
 * Return: false if no guarded read may start. Before guard_install() none is made, and the answer is true.
 */
bool guard_ready(void);

/* It only ever moves down this list. Past GUARD_OPEN, guard_ready() is false for good. */
enum guard_state {
    GUARD_NOT_INSTALLED,
    GUARD_OPEN,
    GUARD_DISPLACED, /* by a handler that ours cannot step before */
    GUARD_TRUNCATED, /* the covered mapping has lost its file */
    GUARD_CRASHING,  /* the JVM's error reporter is at work */
};

/* As of the last check, which the agent's thread makes several times a second. No system call. Context: any. */
bool guard_was_ready(void);

/* For the agent's thread. It also sees to SIGBUS, which is too rare to be worth a check for each sample. */
enum guard_state guard_tend(void);

/* Context: any. */
void guard_close(enum guard_state why);
bool guard_is_crashing(void);

/* If this mapping's file is cut short, any access finds blank memory instead of SIGBUS. Before guard_install(). */
void guard_cover(void *mapping, size_t size);

struct guard_fault {
    int signal;
    uintptr_t pc;
};

/* The fault that the calling thread is handling below our handler, or zeros. */
struct guard_fault guard_fault_in_hand(void);

/* Turns what sigaction() reported into what it would have reported without us. */
void guard_hide(int number, struct sigaction *action);

/* Whether guarded reads are safe on a thread with this signal mask. */
static inline bool guard_works_under(const sigset_t *mask)
{
    return !sigismember(mask, SIGSEGV) && !sigismember(mask, SIGBUS);
}
