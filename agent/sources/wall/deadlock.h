/* Threads that wait for each other's locks, with no end. For the agent's thread, during a round. */
#pragma once

#include "agent/jvm/threads/thread.h"
#include "agent/walk/scratch.h"

/*
 * The thread has just been seen to hold a lock that is waited for, and not to run. Every member of one is such.
 * `holder` is NULL for an unmounted virtual thread.
 */
void deadlock_look(struct scratch *scratch, struct thread *holder, uint64_t java_id);

/* Looks again at those that are known, and tells `ringprof status` how many threads are in one. */
void deadlock_tend(uint64_t now);
