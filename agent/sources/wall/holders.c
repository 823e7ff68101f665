#include "agent/sources/wall/holders.h"

#include "agent/base/guard/guard.h"
#include "agent/jvm/heap/unmounted.h"
#include "agent/jvm/heap/virtual_thread.h"
#include "agent/jvm/layout.h"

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

bool thread_awaits(const struct thread *thread, struct lock *lock)
{
    const uintptr_t java_thread = atomic_load(&thread->java_thread);
    uint32_t collections;

    return java_thread && heap_begin(&collections) && lock_awaited(java_thread, virtual_threads_are_used(), lock) &&
           heap_unmoved(collections);
}

/* A system call orders no loads. The fences keep the reads of the thread between the reads of its clock. */
bool stillness_begin(const struct thread *thread, struct stillness *stillness)
{
    stillness->edition = atomic_load(&thread->edition);

    const uintptr_t java_thread = atomic_load(&thread->java_thread);

    stillness->cpu_time = java_thread ? thread_cpu_time(thread) : 0;
    atomic_thread_fence(memory_order_acquire);

    const uint32_t state = stillness->cpu_time ? guard_u32(java_thread + hotspot.thread.state) : 0;

    return stillness->cpu_time && (state == hotspot.state.blocked || state == hotspot.state.in_native);
}

bool stillness_holds(const struct thread *thread, struct stillness stillness)
{
    atomic_thread_fence(memory_order_acquire);
    return thread_cpu_time(thread) == stillness.cpu_time && atomic_load(&thread->edition) == stillness.edition;
}
