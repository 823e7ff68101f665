/* The lock that a thread waits for, and who holds it. Context: as for heap.h, but for the start. */
#pragma once

#include <jni.h>

#include "agent/jvm/heap/path.h"

struct lock {
    uintptr_t address; /* of the JVM's ObjectMonitor, or of the synchronizer where it was when it was read */
    uintptr_t class;   /* the Klass of the monitor's object, or of the synchronizer */
    bool is_monitor;
};

/* How a lock names its holder. */
struct holder {
    enum {
        HOLDER_NONE,       /* it is free, or shared */
        HOLDER_BY_ID,      /* Thread.getId(), of a virtual thread too */
        HOLDER_BY_ADDRESS, /* of its JavaThread, or of a place in its stack */
        HOLDER_BY_OBJECT,  /* it has this object among those that it has locked */
    } kind;
    uint64_t value;
};

/* Initialises no class. Return: whether this JVM's locks are understood; nothing else may be called otherwise. */
bool locks_start(JNIEnv *jni);
bool locks_are_understood(void);

/* Of a thread that is not running. With `virtual_too`, it may be a carrier. Return: false if it waits for no lock. */
bool lock_awaited(uintptr_t java_thread, bool virtual_too, struct lock *lock);

/*
 * The monitor that the calling thread is about to wait for, or 0. `owner` gets its holder's id if the monitor has that,
 * and else 0. It needs no guard_ready(), since a monitor lasts for as long as it has a contender.
 */
uintptr_t lock_own_monitor(uintptr_t java_thread, uint64_t *owner);

/*
 * lock_own_park() - tell whether the calling thread is about to park for a lock, without entering the JVM.
 *
 * guard_was_ready() is enough here. Each address is shown to be current before it is followed, so a read can fault only
 * if a whole collection, and the return of that memory to the kernel, fit between two instructions.
 * Return: false if it cannot tell just now, or under this collector.
 */
bool lock_own_park(uintptr_t java_thread, bool *is_lock);

/* Whether a park whose blocker has this Klass is a wait for a lock. It needs no locks_start(). */
bool class_is_lock(uintptr_t class);

/* As lock_awaited(), for a Thread object that has parked. */
bool lock_parked_for(uintptr_t thread, struct lock *lock);

/* The same for a VirtualThread that has left its carrier to wait for a monitor. Context: the agent's thread. */
bool lock_blocking(uintptr_t thread, struct lock *lock);

struct holder lock_holder(const struct lock *lock);

/* `java_id` is that of the virtual thread, if it has one mounted. */
bool holder_is(struct holder holder, uintptr_t java_thread, uint64_t java_id);

/* Leads on from a Thread object that has parked to the one that holds its lock. */
void lock_step_to_holder(struct path *path);

/* Begins at a platform thread's object. Return: false where that has no handle, as before virtual threads. */
bool lock_path_from(struct path *path, uintptr_t java_thread);
