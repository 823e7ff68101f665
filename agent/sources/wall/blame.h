/* Blame: the time that threads wait for a lock, by the stack of its holder. For the agent's thread, during a round. */
#pragma once

#include "agent/jvm/heap/lock.h"
#include "agent/jvm/threads/thread.h"

/* A thread has been seen blocked or parked, in a sample of that weight. Return: false if that was for no lock. */
bool blame_note(struct thread *waiter, uint64_t weight);

/* The same for an unmounted virtual thread. */
void blame_note_unmounted(const struct path *waiter, const struct lock *lock, uint64_t weight);

/* Writes the samples for all that was noted. */
void blame_settle(uint64_t now);
