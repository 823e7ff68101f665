/*
 * The JVM samples the object that holds a random byte, at distances that are drawn from an exponential distribution.
 * Before JDK 25 it loses count whenever an object does not fit in the thread's allocation buffer (TLAB):
 *
 * - It overlooks the bytes before that object, and so misses some large objects. The error grows with the interval,
 *   which is therefore kept shorter while there are many such objects.
 * - From JDK 12 it then counts part of the buffer twice, and the surplus falls on the first object of the next buffer.
 *   A small object is hardly ever the first by right, so those are left out and the others make up for them.
 * - JDK 11 errs either way, and also shortens the distance that follows a large object. There the weights are scaled
 *   to agree with the thread's own count of its bytes.
 */
#include "agent/sources/alloc/weight.h"

#include "agent/base/guard/guard.h"
#include "agent/jvm/capabilities.h"
#include "agent/jvm/structs.h"

enum {
    LARGE = 16 << 10,
    EXACT_INTERVAL = 2 << 20, /* any longer, and a burst would be seen by too few samples */
    CAREFUL_INTERVAL = 128 << 10,
    CAREFUL_SAMPLES = 32, /* after each large object */
    SMALL_PER_BUFFER = 16,
    HALVINGS = 8,
};

#define SCALE_MEMORY 128.0F /* in samples */
#define SCALE_PRIOR 4.0F
#define LONGEST_GAP 24.0F /* in intervals; after a longer one the sampler must have been off */

static struct {
    bool known;
    uint32_t start, top, end, retired_bytes;
} offsets;
static _Atomic uint32_t careful;

void weight_start(void)
{
    if (jvm_has(JVM_EXACT_HEAP_SAMPLER))
        return;

    const int32_t tlab = structs_offset("Thread::_tlab");
    const int32_t start = structs_offset("ThreadLocalAllocBuffer::_start");
    const int32_t top = structs_offset("ThreadLocalAllocBuffer::_top");
    const int32_t end = structs_offset("ThreadLocalAllocBuffer::_end");
    const int32_t retired_bytes = structs_offset("Thread::_allocated_bytes");

    offsets.known = tlab >= 0 && start >= 0 && top >= 0 && end >= 0 && retired_bytes >= 0;
    offsets.start = (uint32_t)(tlab + start);
    offsets.top = (uint32_t)(tlab + top);
    offsets.end = (uint32_t)(tlab + end);
    offsets.retired_bytes = (uint32_t)retired_bytes;
}

/* 1 - exp(-x), without libm: by its series for a fraction of x, and then by doubling. */
static double chance_of_a_hit(double x)
{
    const double y = x / (1 << HALVINGS);
    double chance = y * (1 - y / 2 * (1 - y / 3));

    if (x > 32)
        return 1;
    for (int i = 0; i < HALVINGS; i++)
        chance *= 2 - chance;
    return chance;
}

/* The end is the real one here: the JVM moves it to the next sample once we return. A collection may have taken it. */
static struct buffer_use buffer_of(uintptr_t java_thread)
{
    const uintptr_t start = guard_word(java_thread + offsets.start);
    const uintptr_t top = guard_word(java_thread + offsets.top);
    const uintptr_t end = guard_word(java_thread + offsets.end);
    const bool is_sound = start && start <= top && top <= end;

    return (struct buffer_use){is_sound ? top - start : 0, is_sound ? end - start : 0,
                               guard_word(java_thread + offsets.retired_bytes)};
}

static double without_surplus(double weight, uint64_t size, struct buffer_use buffer)
{
    if (size > buffer.room / SMALL_PER_BUFFER)
        return weight;
    return buffer.used == size ? 0 : weight / (1 - (double)size / (double)buffer.room);
}

/* The object's own bytes are certain. The rest of the weights should add up to the gaps between the samples. */
static double to_scale(struct thread_allocation *thread, double weight, uint64_t size, uint32_t interval,
                       uint64_t position)
{
    const double unseen = weight - (double)size;
    const float gap = (float)(position - size - thread->position) / (float)interval;
    const double scale = (thread->gaps + SCALE_PRIOR) / (thread->unseen + SCALE_PRIOR);

    if (thread->position && gap < LONGEST_GAP) {
        thread->gaps += gap - thread->gaps / SCALE_MEMORY;
        thread->unseen += (float)(unseen / interval) - thread->unseen / SCALE_MEMORY;
    }
    thread->position = position;
    return (double)size + unseen * scale;
}

/* Threads may overwrite each other's count; it is only a hint. */
static void note_size(uint64_t size)
{
    const uint32_t left = atomic_load_explicit(&careful, memory_order_relaxed);

    if (size >= LARGE || left)
        atomic_store_explicit(&careful, size >= LARGE ? CAREFUL_SAMPLES : left - 1, memory_order_relaxed);
}

uint64_t weight_estimate(struct thread_allocation *thread, uint64_t size, uint32_t interval,
                         const struct buffer_use *buffer)
{
    /* The JVM has just drawn the distance to the thread's next sample. That to this one it drew a sample ago. */
    const uint32_t drawn_with = thread && thread->interval ? thread->interval : interval;
    const double weight = size ? (double)size / chance_of_a_hit((double)size / drawn_with) : 0;

    if (thread)
        thread->interval = interval;
    if (!jvm_has(JVM_EXACT_HEAP_SAMPLER))
        note_size(size);
    if (!thread || !buffer)
        return (uint64_t)weight;
    if (jvm_has(JVM_SAMPLER_SURPLUS))
        return (uint64_t)without_surplus(weight, size, *buffer);
    return (uint64_t)to_scale(thread, weight, size, drawn_with, buffer->retired + buffer->used);
}

uint64_t weight_of(struct thread *thread, uint64_t size, uint32_t interval)
{
    const uintptr_t java_thread = thread && offsets.known ? atomic_load(&thread->java_thread) : 0;
    const struct buffer_use buffer = java_thread ? buffer_of(java_thread) : (struct buffer_use){0};

    return weight_estimate(thread ? &thread->alloc : NULL, size, interval, java_thread ? &buffer : NULL);
}

uint32_t weight_longest_interval(void)
{
    if (jvm_has(JVM_EXACT_HEAP_SAMPLER))
        return EXACT_INTERVAL;
    return atomic_load_explicit(&careful, memory_order_relaxed) ? CAREFUL_INTERVAL : WEIGHT_JVM_INTERVAL;
}
