/* Reading a virtual thread that has no carrier. Context: the agent's thread, holding a scratch. */
#pragma once

#include "agent/jvm/heap/lock.h"
#include "agent/jvm/heap/path.h"
#include "agent/jvm/heap/unmounted.h"
#include "agent/walk/scratch.h"

enum glimpse_readiness {
    GLIMPSE_UNASKED, /* the program has made no virtual thread */
    GLIMPSE_ASKED,
    GLIMPSE_READY,
    GLIMPSE_IMPOSSIBLE,
};

/* Has the layouts learnt as soon as there are virtual threads. It needs no scratch. */
enum glimpse_readiness glimpse_prepare(void);

/*
 * Fills the scratch's stack and `thread` from the one at the path's end, if it still has the id in `thread`.
 * Return: a digest of all that was read, or 0 if it could not be.
 */
uint64_t glimpse_read(struct scratch *scratch, const struct path *path, struct unmounted *thread);

/* Return: false if it waits for no lock, or that could not be read. */
bool glimpse_awaits(const struct path *path, uint64_t id, struct lock *lock);
