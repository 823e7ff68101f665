/* Blame: the time that threads wait for a lock, by the stack of its holder. For the agent's thread, during a round. */
#pragma once

#include "agent/jvm/heap/path.h"
#include "agent/jvm/threads/thread.h"
#include "agent/walk/scratch.h"

/* A thread has been seen blocked or parked, in a sample of that weight. Return: false if that was for no lock. */
bool blame_note(struct thread *waiter, uint64_t weight);

/* The same for an unmounted virtual thread that waits for a lock of java.util.concurrent. */
void blame_note_unmounted(const struct path *waiter, uint64_t weight);

/* Fills the scratch's stack from the unmounted virtual thread with that id. Return: false if it is not there. */
typedef bool unmounted_reader(struct scratch *scratch, const struct path *path, uint64_t id);

/* Writes the samples for all that was noted. */
void blame_settle(uint64_t now, unmounted_reader *read_unmounted);
