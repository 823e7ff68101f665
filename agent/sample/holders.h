/* Finding the thread that holds a lock. Context: after guard_ready(), and not in a signal handler. */
#pragma once

#include "agent/jvm/heap/lock.h"
#include "agent/jvm/threads/thread.h"

/* Return: the platform thread or carrier that it names, or NULL. It takes a look at every thread. */
struct thread *holder_find(struct holder holder);

/* For the application's threads, which may spend little on it. Return: its Java id, or 0 if that was not found. */
uint64_t holder_id(struct holder holder, uint64_t now);

bool holder_is_thread(struct holder holder, const struct thread *thread);

/* As lock_awaited(), but for a pause of the collector, when it returns false. */
bool thread_awaits(const struct thread *thread, struct lock *lock);
