/*
 * Reads of memory that may not be there. A load that faults yields 0 and execution goes on.
 *
 * As in the kernel's exception table, each load lists its own address and where to resume, so the normal path costs
 * nothing and no state is kept for each thread. Context: any, once guard_install() has succeeded, provided that the
 * thread does not block SIGSEGV or SIGBUS.
 */
#ifndef AGENT_GUARD_H
#define AGENT_GUARD_H

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* guard_word(), guard_u32(), guard_u16() and guard_u8(), each of an address; and the context_ accessors. */
#if defined(__x86_64__)
#include "agent/guard/x86_64/context.h"
#include "agent/guard/x86_64/loads.h"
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

/* Whether a fault would reach us: false once a later handler has replaced ours. Not for signal handlers. */
bool guard_is_first(void);

/* Whether guarded reads are safe on a thread with this signal mask. */
static inline bool guard_works_under(const sigset_t *mask)
{
    return !sigismember(mask, SIGSEGV) && !sigismember(mask, SIGBUS);
}

#endif
