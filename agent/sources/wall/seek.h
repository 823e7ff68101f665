/* Finding an unmounted virtual thread. Context: the agent's thread, holding a scratch. */
#pragma once

#include "agent/jvm/heap/lock.h"

/* It misses one that is in a StructuredTaskScope, or among very many executors. */
bool seek_by_id(uint64_t id, struct path *path);

/* Among many threads, this may take several rounds. Return: its id, or 0. */
uint64_t seek_holder(const struct lock *lock, struct path *path);

/* Whether the lock is held by the thread that has this id and is at the path's end. */
bool seek_confirm(const struct lock *lock, const struct path *path, uint64_t id);
