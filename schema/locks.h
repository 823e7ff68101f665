/* Which parks are waits for a lock. The agent and the reader of other tools' recordings follow this one rule. */
#pragma once

#include <stdbool.h>
#include <string.h>

/*
 * `name` is the class of a park's blocker, as the JVM spells it, and may end in ';'. Conditions, queues, futures,
 * latches and semaphores are where threads wait for work.
 */
static inline bool ring_class_is_lock(const char *name)
{
    static const char *const locks[] = {
        "java/util/concurrent/locks/ReentrantLock$",
        "java/util/concurrent/locks/ReentrantReadWriteLock$",
        "java/util/concurrent/locks/StampedLock",
    };

    for (size_t i = 0; i < sizeof(locks) / sizeof(locks[0]); i++)
        if (strncmp(name, locks[i], strlen(locks[i])) == 0)
            return true;
    return false;
}
