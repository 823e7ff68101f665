#include "agent/jvm/heap/lock.h"

#include "agent/base/guard/guard.h"
#include "agent/jvm/added_fields.h"
#include "agent/jvm/capabilities.h"
#include "agent/jvm/heap/virtual_thread.h"
#include "agent/jvm/method.h"
#include "agent/jvm/reflection.h"
#include "agent/jvm/structs.h"
#include "schema/locks.h"

enum {
    ANONYMOUS_OWNER = 1, /* another thread made the monitor, and only the holder's own list tells whose it is */
    LAST_SPECIAL_OWNER = 2,
    LOCK_STACK_CAPACITY = 8,
    MARK_FORWARDED = 3,
    LONGEST_LOCK_NAME = 96,
    /* In an ObjectWaiter, after its two neighbours and its JavaThread. */
    WAITER_VIRTUAL_THREAD = 3 * WORD,
    WAITER_MONITOR = 4 * WORD,
};

static struct {
    uint32_t object, owner, stack_locker;                        /* in an ObjectMonitor */
    uint32_t thread_object, stack_size, locked_top, locked_base; /* in a JavaThread */
    uint32_t current_object;                                     /* there too, once a thread can be virtual */
    uint32_t blocker, id;                                        /* in a Thread */
    uint32_t exclusive_owner;
    bool has_ids, has_lock_stacks;
} layout;
static _Atomic bool understood;

static bool learn_fields(const struct reflection *with)
{
    jclass thread = reflection_class(with, "java/lang/Thread");
    jclass synchronizer = reflection_class(with, "java/util/concurrent/locks/AbstractOwnableSynchronizer");

    return reflection_field(with, thread, "parkBlocker", &layout.blocker) &&
           reflection_field(with, thread, "tid", &layout.id) &&
           reflection_field(with, synchronizer, "exclusiveOwnerThread", &layout.exclusive_owner);
}

bool locks_start(JNIEnv *jni)
{
    const int32_t lock_stack = structs_offset("JavaThread::_lock_stack");
    const int32_t top = structs_offset("LockStack::_top");
    const int32_t base = structs_offset("LockStack::_base[0]");
    struct reflection with;

    if (understood)
        return true;
    layout.object = (uint32_t)structs_offset("ObjectMonitor::_object");
    layout.owner = (uint32_t)structs_offset("ObjectMonitor::_owner");
    layout.stack_locker = (uint32_t)structs_offset("ObjectMonitor::_stack_locker");
    layout.thread_object = (uint32_t)structs_offset("JavaThread::_threadObj");
    layout.current_object = (uint32_t)structs_offset("JavaThread::_vthread|JavaThread::_threadObj");
    layout.stack_size = (uint32_t)structs_offset("JavaThread::_stack_size|Thread::_stack_size");
    layout.has_ids = structs_offset("JavaThread::_monitor_owner_id") >= 0;
    layout.has_lock_stacks = lock_stack >= 0 && top >= 0 && base >= 0;
    layout.locked_top = (uint32_t)(lock_stack + top);
    layout.locked_base = (uint32_t)(lock_stack + base);
    if (layout.object == HOTSPOT_ABSENT || layout.owner == HOTSPOT_ABSENT || layout.thread_object == HOTSPOT_ABSENT ||
        layout.stack_size == HOTSPOT_ABSENT || hotspot.thread.pending_monitor == HOTSPOT_ABSENT || !heap_start() ||
        !reflection_open(&with, jni))
        return false;

    understood = learn_fields(&with);
    reflection_close(&with);
    return understood;
}

bool locks_are_understood(void)
{
    return understood;
}

static uintptr_t object_at(uintptr_t address)
{
    return jvm_has(JVM_OBJECT_HANDLES) ? heap_handle(address) : guard_word(address);
}

bool class_is_lock(uintptr_t class)
{
    const struct symbol name = class_name(class);
    char text[LONGEST_LOCK_NAME] = "";

    return name.length < sizeof(text) && guard_copy(text, name.text, name.length) && ring_class_is_lock(text);
}

bool lock_parked_for(uintptr_t thread, struct lock *lock)
{
    const uintptr_t blocker = heap_field(thread, layout.blocker);

    if (!blocker)
        return false;
    *lock = (struct lock){.address = blocker, .class = heap_class(blocker)};
    return class_is_lock(lock->class);
}

bool lock_own_park(uintptr_t java_thread, bool *is_lock)
{
    uint32_t collections;

    if (!heap_moves_in_pauses() || !heap_begin(&collections))
        return false;

    const uintptr_t thread = object_at(java_thread + layout.current_object);
    const uintptr_t blocker = heap_unmoved(collections) ? heap_field(thread, layout.blocker) : 0;
    const uintptr_t class = heap_unmoved(collections) ? heap_class_in_place(blocker) : 0;

    if (!thread || !heap_unmoved(collections))
        return false;
    *is_lock = class && class_is_lock(class);
    return true;
}

static bool read_monitor(uintptr_t monitor, struct lock *lock)
{
    *lock = (struct lock){monitor, monitor ? heap_class(object_at(monitor + layout.object)) : 0, true};
    return lock->class != 0;
}

/* The JVM's tables do not describe an ObjectWaiter, so it must prove itself by pointing back to the thread. */
bool lock_blocking(uintptr_t thread, struct lock *lock)
{
    static uint32_t offset = UINT32_MAX;

    if (offset == UINT32_MAX)
        offset = added_field(virtual_thread_class(), "objectWaiter");

    const uintptr_t waiter = offset ? guard_word(thread + offset) : 0;

    return waiter && heap_handle(waiter + WAITER_VIRTUAL_THREAD) == thread &&
           read_monitor(guard_word(waiter + WAITER_MONITOR), lock) && guard_word(thread + offset) == waiter;
}

bool lock_awaited(uintptr_t java_thread, bool virtual_too, struct lock *lock)
{
    const uintptr_t monitor = guard_word(java_thread + hotspot.thread.pending_monitor);

    if (monitor)
        return read_monitor(monitor, lock);

    const uintptr_t mounted = virtual_too ? virtual_thread_mounted(java_thread) : 0;

    return lock_parked_for(mounted ? mounted : object_at(java_thread + layout.thread_object), lock);
}

uintptr_t lock_own_monitor(uintptr_t java_thread, uint64_t *owner)
{
    const uintptr_t monitor = guard_word(java_thread + hotspot.thread.pending_monitor);
    const uint64_t word = monitor && layout.has_ids ? guard_word(monitor + layout.owner) : 0;

    *owner = word > LAST_SPECIAL_OWNER ? word : 0;
    return monitor;
}

static struct holder monitor_holder(uintptr_t monitor)
{
    const uint64_t owner = guard_word(monitor + layout.owner);
    const uintptr_t in_stack = owner == ANONYMOUS_OWNER ? optional_word(monitor, layout.stack_locker) : 0;

    if (in_stack)
        return (struct holder){HOLDER_BY_ADDRESS, in_stack};
    if (owner == ANONYMOUS_OWNER && layout.has_lock_stacks)
        return (struct holder){HOLDER_BY_OBJECT, object_at(monitor + layout.object)};
    /* The mark of a monitor that is being freed is 2, or in older JDKs -1. */
    if (owner <= LAST_SPECIAL_OWNER || owner == UINT64_MAX)
        return (struct holder){HOLDER_NONE, 0};
    return (struct holder){layout.has_ids ? HOLDER_BY_ID : HOLDER_BY_ADDRESS, owner};
}

struct holder lock_holder(const struct lock *lock)
{
    /* A monitor that has been idle is freed, or given to another object. */
    if (lock->is_monitor)
        return heap_class(object_at(lock->address + layout.object)) == lock->class ? monitor_holder(lock->address)
                                                                                   : (struct holder){HOLDER_NONE, 0};
    /* A StampedLock has no such field, and what a collection has left behind no longer follows the lock. */
    if (!symbol_starts_with(class_name(lock->class), "java/util/concurrent/locks/Reentrant") ||
        (guard_word(lock->address) & MARK_FORWARDED) == MARK_FORWARDED || heap_class(lock->address) != lock->class)
        return (struct holder){HOLDER_NONE, 0};

    const uintptr_t thread = heap_field(lock->address, layout.exclusive_owner);
    const uint64_t id = thread ? guard_word(thread + layout.id) : 0;

    return (struct holder){id ? HOLDER_BY_ID : HOLDER_NONE, id};
}

/* The top is an offset within the JavaThread. */
static bool has_locked(uintptr_t java_thread, uintptr_t object)
{
    const uint32_t top = guard_u32(java_thread + layout.locked_top);

    for (uintptr_t at = layout.locked_base; at < top && at < layout.locked_base + LOCK_STACK_CAPACITY * WORD;
         at += WORD)
        if (guard_word(java_thread + at) == object)
            return true;
    return false;
}

bool holder_is(struct holder holder, uintptr_t java_thread, uint64_t java_id)
{
    switch (holder.kind) {
    case HOLDER_BY_ID:
        return holder.value == java_id;
    case HOLDER_BY_ADDRESS:
        return holder.value == java_thread || guard_word(java_thread + hotspot.thread.stack_base) - holder.value <
                                                  guard_word(java_thread + layout.stack_size);
    case HOLDER_BY_OBJECT:
        return holder.value && has_locked(java_thread, holder.value);
    default:
        return false;
    }
}

void lock_step_to_holder(struct path *path)
{
    (void)path_step(path, layout.blocker);
    (void)path_step(path, layout.exclusive_owner);
}

bool lock_path_from(struct path *path, uintptr_t java_thread)
{
    return jvm_has(JVM_OBJECT_HANDLES) && path_begin(path, java_thread + layout.thread_object);
}
