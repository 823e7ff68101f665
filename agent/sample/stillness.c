#include "agent/sample/stillness.h"

#include "agent/base/guard/guard.h"
#include "agent/base/mix.h"
#include "agent/jvm/layout.h"
#include "agent/walk/walk.h"
#include "base/clock.h"

enum {
    CLOCK_READINGS = 32,
    FINE_CLOCK_STEPS = 4,
};

/* A fine clock has moved at nearly every reading, since the reading itself takes time. */
bool stillness_clocks_are_coarse(void)
{
    static int steps = -1;
    uint64_t last = 0;

    if (steps < 0) {
        steps = 0;
        for (int i = 0; i < CLOCK_READINGS && steps < FINE_CLOCK_STEPS; i++) {
            const uint64_t reading = clock_ns(thread_cpu_clock(current_tid()));

            steps += reading != last;
            last = reading;
        }
    }
    return steps < FINE_CLOCK_STEPS;
}

bool stillness_begin(const struct thread *thread, struct stillness *stillness)
{
    stillness->edition = atomic_load(&thread->edition);
    stillness->java_thread = atomic_load(&thread->java_thread);
    stillness->cpu_time = stillness->java_thread ? thread_cpu_time(thread) : 0;
    /* A coarse clock may still be at 0 in a thread that lives. */
    return stillness->cpu_time || (stillness->java_thread && stillness_clocks_are_coarse());
}

bool stillness_walk(struct scratch *scratch, struct stillness *stillness)
{
    /* A system call orders no loads. This fence and the next keep the reads of the thread between those of its clock.
     */
    atomic_thread_fence(memory_order_acquire);
    stillness->state = guard_u32(stillness->java_thread + hotspot.thread.state);
    if (stillness->state != hotspot.state.blocked && stillness->state != hotspot.state.in_native)
        return false;
    scratch_clear_stack(scratch);
    stillness->innermost = walk_java_frames(scratch, stillness->java_thread);
    stillness->digest = stillness->state;
    if (stillness_clocks_are_coarse())
        for (uint32_t i = 0; i < scratch->word_count; i++)
            stillness->digest = mix(stillness->digest, scratch->words[i]);
    return true;
}

bool stillness_holds(struct scratch *scratch, const struct thread *thread, const struct stillness *stillness)
{
    if (stillness_clocks_are_coarse()) {
        struct stillness again = *stillness;
        const bool linked = scratch->linked; /* which a walk clears */

        if (!stillness_walk(scratch, &again) || again.digest != stillness->digest)
            return false;
        scratch->linked = linked;
    }
    atomic_thread_fence(memory_order_acquire);
    return thread_cpu_time(thread) == stillness->cpu_time && atomic_load(&thread->edition) == stillness->edition;
}
