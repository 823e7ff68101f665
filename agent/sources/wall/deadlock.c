/*
 * Locks change hands while they are read one by one, so a cycle counts only if it is read again between two readings of
 * each member's CPU clock. If no member has run, then all of it was true at once, and none of them can ever go on.
 */
#include "agent/sources/wall/deadlock.h"

#include "agent/sample/event_record.h"
#include "agent/sources/wall/holders.h"
#include "agent/walk/unmounted.h"
#include "agent/walk/walk.h"

#define LOOK_EVERY_NS NS_PER_S

enum {
    LONGEST_CYCLE = 16,
    MOST_KNOWN = 64,
};

struct cycle {
    uint32_t length;
    struct thread *threads[LONGEST_CYCLE];
    struct lock locks[LONGEST_CYCLE]; /* that each waits for, and the next holds */
};

static struct known {
    struct thread *thread; /* NULL in a free place */
    uint64_t java_id;
    uint64_t since, last_proved;
    uint64_t window; /* the last that was told of it */
} known[MOST_KNOWN];

/* A wait that leads into a cycle is no part of it. The members find it by themselves. */
static bool follow(struct thread *first, struct cycle *cycle)
{
    struct thread *thread = first;

    for (cycle->length = 0; cycle->length < LONGEST_CYCLE;) {
        struct lock *lock = &cycle->locks[cycle->length];

        if (!thread || !thread_awaits(thread, lock))
            return false;
        cycle->threads[cycle->length++] = thread;
        thread = holder_find(lock_holder(lock));
        for (uint32_t i = 0; i < cycle->length; i++)
            if (thread == cycle->threads[i])
                return i == 0 && cycle->length > 1;
    }
    return false;
}

/* A tryLock() gives up by itself. */
static bool waits_for_good(struct scratch *scratch, const struct thread *thread, const struct lock *lock)
{
    if (lock->is_monitor)
        return true;
    scratch_clear_stack(scratch);
    (void)walk_java_frames(scratch, atomic_load(&thread->java_thread));
    return unmounted_is_in(scratch, "java/util/concurrent/locks/LockSupport", "park") &&
           !unmounted_is_in(scratch, "java/util/concurrent/locks/LockSupport", "parkNanos") &&
           !unmounted_is_in(scratch, "java/util/concurrent/locks/LockSupport", "parkUntil");
}

static bool prove(struct scratch *scratch, struct cycle *cycle)
{
    struct stillness stillness[LONGEST_CYCLE];
    uint32_t collections;

    for (uint32_t i = 0; i < cycle->length; i++)
        if (!stillness_begin(cycle->threads[i], &stillness[i]))
            return false;
    if (!heap_begin(&collections))
        return false;
    for (uint32_t i = 0; i < cycle->length; i++)
        if (!thread_awaits(cycle->threads[i], &cycle->locks[i]) ||
            !holder_is_thread(lock_holder(&cycle->locks[i]), cycle->threads[(i + 1) % cycle->length]) ||
            !waits_for_good(scratch, cycle->threads[i], &cycle->locks[i]))
            return false;
    for (uint32_t i = 0; i < cycle->length; i++)
        if (!stillness_holds(cycle->threads[i], stillness[i]))
            return false;
    return heap_unmoved(collections);
}

/* Return: its place, or a free one, or NULL. */
static struct known *place_of(const struct thread *thread)
{
    struct known *free_place = NULL;

    for (struct known *place = known; place < known + MOST_KNOWN; place++) {
        if (place->thread == thread && place->java_id == thread->java_id)
            return place;
        free_place = place->thread ? free_place : place;
    }
    return free_place;
}

/* It is told from the second proof on, and then once in each window. */
static void note_member(struct scratch *scratch, const struct cycle *cycle, uint32_t index, uint64_t now)
{
    const uint64_t window = atomic_load(&ring_file->seals->published) + 1;
    struct thread *thread = cycle->threads[index];
    struct known *place = place_of(thread);

    if (!place)
        return;
    if (!place->thread)
        *place = (struct known){thread, thread->java_id, now, now, 0};
    place->last_proved = now;
    if (place->since == now || place->window == window)
        return;

    const struct event event = {
        .type = EVENT_DEADLOCK,
        .end = now,
        .thread = thread,
        .with_stack = true,
        VALUES(CLASS(cycle->locks[index].class), INTEGER(cycle->locks[index].address),
               THREAD(cycle->threads[(index + 1) % cycle->length]), INTEGER(now - place->since)),
    };

    scratch_clear_stack(scratch);
    place->window = event_record_write(scratch, &event) ? window : 0;
}

static bool was_just_proved(const struct thread *thread, uint64_t now)
{
    const struct known *place = place_of(thread);

    return place && place->thread && now - place->last_proved < LOOK_EVERY_NS;
}

void deadlock_look(struct scratch *scratch, struct thread *holder)
{
    const uint64_t now = ring_now();
    struct cycle cycle;

    if (was_just_proved(holder, now) || !follow(holder, &cycle))
        return;

    const bool is_proved = prove(scratch, &cycle);

    for (uint32_t i = 0; is_proved && i < cycle.length; i++)
        note_member(scratch, &cycle, i, now);
}

/* An interrupt can end one. With many threads, the rounds take a while to come back to a member. */
void deadlock_publish(uint64_t now)
{
    const uint64_t patience = 3 * LOOK_EVERY_NS + (uint64_t)threads_java_count() * 3 * NS_PER_MS;
    uint32_t count = 0;

    for (struct known *place = known; place < known + MOST_KNOWN; place++) {
        if (place->thread && now > place->last_proved + patience)
            place->thread = NULL;
        count += place->thread && place->last_proved != place->since;
    }
    atomic_store_explicit(&ring_file->state->deadlocked_threads, count, memory_order_relaxed);
}
