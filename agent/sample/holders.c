#include "agent/sample/holders.h"

#include "agent/base/mix.h"
#include "agent/jvm/heap/unmounted.h"
#include "agent/jvm/heap/virtual_thread.h"
#include "base/clock.h"

/* The pause between two searches, for each thread that they look at: some hundred times as long as the look. */
#define SEARCH_PAUSE_NS (10 * NS_PER_US)

enum {
    HINTS = 256,
};

bool holder_is_thread(struct holder holder, const struct thread *thread)
{
    const uintptr_t java_thread = atomic_load_explicit(&thread->java_thread, memory_order_relaxed);

    return java_thread && (holder_is(holder, java_thread, thread->java_id) ||
                           (holder.kind == HOLDER_BY_ID && virtual_threads_are_used() &&
                            virtual_thread_id(java_thread) == holder.value));
}

struct thread *holder_find(struct holder holder)
{
    for (uint32_t i = 0; holder.kind != HOLDER_NONE && i < threads_slot_count(); i++)
        if (holder_is_thread(holder, thread_slot(i)))
            return thread_slot(i);
    return NULL;
}

static uint64_t id_running_on(const struct thread *thread)
{
    const uintptr_t java_thread = atomic_load(&thread->java_thread);
    uint32_t collections;

    if (!java_thread)
        return 0;
    if (!virtual_threads_are_used() ||
        (heap_begin(&collections) && !virtual_thread_mounted(java_thread) && heap_unmoved(collections)))
        return thread->java_id;

    const uint64_t id = virtual_thread_id(java_thread);

    return id == VIRTUAL_THREAD_UNKNOWN ? 0 : id;
}

uint64_t holder_id(struct holder holder, uint64_t now)
{
    static struct thread *_Atomic hints[HINTS];
    static _Atomic uint64_t next_search;

    if (holder.kind == HOLDER_NONE || holder.kind == HOLDER_BY_ID)
        return holder.value;

    struct thread *_Atomic *hint = &hints[(mix(1, holder.value) >> 32) % HINTS];
    struct thread *thread = atomic_load(hint);

    if (!thread || !holder_is_thread(holder, thread)) {
        if (now < atomic_load(&next_search))
            return 0;
        atomic_store(&next_search, now + threads_slot_count() * SEARCH_PAUSE_NS);
        thread = holder_find(holder);
        atomic_store(hint, thread);
    }

    return thread ? id_running_on(thread) : 0;
}

bool thread_awaits(const struct thread *thread, struct lock *lock)
{
    const uintptr_t java_thread = atomic_load(&thread->java_thread);
    uint32_t collections;

    return java_thread && heap_begin(&collections) && lock_awaited(java_thread, virtual_threads_are_used(), lock) &&
           heap_unmoved(collections);
}
