/* What a VirtualThread says of itself while it has no carrier. Context: as for heap.h, but for the learning. */
#pragma once

#include "agent/jvm/reflection.h"

enum unmounted_state {
    UNMOUNTED_NOT, /* mounted, on its way on or off, not started or ended */
    UNMOUNTED_NEW, /* it waits for its first carrier */
    UNMOUNTED_READY,
    UNMOUNTED_PARKED,
    /* The JVM took these off their carriers, in whatever frame they were. */
    UNMOUNTED_UNBLOCKED,
    UNMOUNTED_BLOCKED,
    UNMOUNTED_WAITING,
};

struct unmounted {
    uint64_t id;
    enum unmounted_state state;
    uintptr_t chunk;         /* with its innermost frames */
    uintptr_t blocker_class; /* the Klass of what it has parked for, or 0 */
};

/* Whether the program has made a virtual thread, and they can be read. It needs no guard. */
bool virtual_threads_are_used(void);

/* Only once they are used, since it would initialise their class. */
bool unmounted_learn(const struct reflection *with);

/* Return: false if the object is no virtual thread. */
bool unmounted_read(uintptr_t object, struct unmounted *thread);
