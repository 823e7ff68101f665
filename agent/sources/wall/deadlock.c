/*
 * Locks change hands while they are read one by one, so a cycle counts only if it is read again between two readings of
 * each member's CPU clock. If no member has run, then all of it was true at once, and none of them can ever go on.
 * An unmounted virtual thread has no clock. It must be parked or blocked at both readings, with the very same frames.
 * The same goes for a thread whose clock is coarse, and that clock must also stand still from one proof to the next.
 */
#include "agent/sources/wall/deadlock.h"

#include "agent/sample/event_record.h"
#include "agent/sample/holders.h"
#include "agent/sample/sample.h"
#include "agent/sample/stillness.h"
#include "agent/sources/wall/glimpse.h"
#include "agent/sources/wall/seek.h"
#include "agent/walk/unmounted.h"
#include "agent/walk/walk.h"

#define LOOK_EVERY_NS NS_PER_S
#define PATIENCE_NS (3 * NS_PER_S)

enum {
    LONGEST_CYCLE = 16,
    MOST_KNOWN = 64,
};

struct member {
    struct thread *thread; /* NULL for an unmounted virtual thread */
    uint64_t java_id;
    struct path path; /* to the latter */
    struct lock lock; /* that it waits for, and the next holds */
    struct stillness stillness;
    uint64_t digest;
};

static struct {
    uint32_t length;
    struct member members[LONGEST_CYCLE];
} cycle;

static struct known {
    struct thread *thread;
    uint64_t java_id; /* 0 in a free place */
    uint64_t since, last_proved;
    uint64_t window;   /* the last that was told of it */
    uint64_t cpu_time; /* at the first proof */
} known[MOST_KNOWN];

static bool read_awaited(struct member *member)
{
    return member->thread ? thread_awaits(member->thread, &member->lock)
                          : glimpse_awaits(&member->path, member->java_id, &member->lock);
}

/* A wait that leads into a cycle is no part of it. The members find it by themselves. */
static bool follow(struct thread *thread, uint64_t java_id)
{
    for (cycle.length = 0; cycle.length < LONGEST_CYCLE;) {
        struct member *member = &cycle.members[cycle.length++];

        member->thread = thread;
        member->java_id = java_id;
        if (!java_id || !(thread || seek_by_id(java_id, &member->path)) || !read_awaited(member))
            return false;

        struct path path;

        thread = holder_find(lock_holder(&member->lock));
        java_id = thread ? thread->java_id : seek_holder(&member->lock, &path);
        for (uint32_t i = 0; i < cycle.length; i++)
            if (java_id == cycle.members[i].java_id)
                return i == 0 && cycle.length > 1;
    }
    return false;
}

/* Leaves its stack in the scratch. Return: its digest, or 0 unless it waits. */
static uint64_t read_unmounted(struct scratch *scratch, const struct member *member)
{
    struct unmounted thread = {.id = member->java_id};
    const uint64_t digest = glimpse_read(scratch, &member->path, &thread);

    return thread.state == UNMOUNTED_PARKED || thread.state == UNMOUNTED_BLOCKED ? digest : 0;
}

/* A tryLock() gives up by itself. */
static bool waits_for_good(struct scratch *scratch, const struct member *member)
{
    if (member->lock.is_monitor)
        return true;
    scratch_clear_stack(scratch);
    if (member->thread)
        (void)walk_java_frames(scratch, atomic_load(&member->thread->java_thread));
    else if (!read_unmounted(scratch, member))
        return false;
    return unmounted_is_in(scratch, "java/util/concurrent/locks/LockSupport", "park") &&
           !unmounted_is_in(scratch, "java/util/concurrent/locks/LockSupport", "parkNanos") &&
           !unmounted_is_in(scratch, "java/util/concurrent/locks/LockSupport", "parkUntil");
}

static bool is_held_by(const struct lock *lock, const struct member *member)
{
    return member->thread ? holder_is_thread(lock_holder(lock), member->thread)
                          : seek_confirm(lock, &member->path, member->java_id);
}

static const struct member *next_after(const struct member *member)
{
    return member + 1 < cycle.members + cycle.length ? member + 1 : cycle.members;
}

static bool prove(struct scratch *scratch)
{
    const struct member *end = cycle.members + cycle.length;
    uint32_t collections;

    for (struct member *member = cycle.members; member < end; member++) {
        member->digest = member->thread ? 0 : read_unmounted(scratch, member);
        if (member->thread
                ? !stillness_begin(member->thread, &member->stillness) || !stillness_walk(scratch, &member->stillness)
                : !member->digest)
            return false;
    }
    if (!heap_begin(&collections))
        return false;
    for (struct member *member = cycle.members; member < end; member++)
        if (!read_awaited(member) || !is_held_by(&member->lock, next_after(member)) || !waits_for_good(scratch, member))
            return false;
    for (const struct member *member = cycle.members; member < end; member++)
        if (member->thread ? !stillness_holds(scratch, member->thread, &member->stillness)
                           : read_unmounted(scratch, member) != member->digest)
            return false;
    return heap_unmoved(collections);
}

/* Return: its place, or a free one, or NULL. */
static struct known *place_of(uint64_t java_id)
{
    struct known *free_place = NULL;

    for (struct known *place = known; place < known + MOST_KNOWN; place++) {
        if (place->java_id == java_id)
            return place;
        free_place = place->java_id ? free_place : place;
    }
    return free_place;
}

static bool write_member(struct scratch *scratch, const struct member *member, uint64_t now, uint64_t age)
{
    const struct member *holder = next_after(member);
    const struct event event = {
        .type = EVENT_DEADLOCK,
        .end = now,
        .thread = member->thread,
        .virtual_thread = member->thread ? 0 : virtual_thread_ref(member->java_id, scratch),
        .with_stack = true,
        VALUES(
            CLASS(member->lock.class), INTEGER(member->lock.address),
            NAME(holder->thread ? thread_ref(holder->thread, scratch) : virtual_thread_ref(holder->java_id, scratch)),
            INTEGER(age)),
    };

    scratch_clear_stack(scratch);
    return (member->thread || read_unmounted(scratch, member)) && event_record_write(scratch, &event);
}

static uint64_t cpu_time_of(const struct member *member)
{
    return member->thread ? member->stillness.cpu_time : 0;
}

/* Under a coarse clock a proof can be false, and a member that has run since the first one shows that it was. */
static bool first_proof_is_refuted(void)
{
    for (uint32_t i = 0; i < cycle.length && stillness_clocks_are_coarse(); i++) {
        const struct known *place = place_of(cycle.members[i].java_id);

        if (place && place->java_id && place->since == place->last_proved &&
            place->cpu_time != cpu_time_of(&cycle.members[i]))
            return true;
    }
    return false;
}

/* It is told from the second proof on, and then once in each window. */
static void note_member(struct scratch *scratch, const struct member *member, uint64_t now, bool afresh)
{
    const uint64_t window = atomic_load(&ring_file->seals->published) + 1;
    struct known *place = place_of(member->java_id);

    if (!place)
        return;
    if (!place->java_id || afresh)
        *place = (struct known){member->thread, member->java_id, now, now, 0, cpu_time_of(member)};
    place->last_proved = now;
    if (place->since != now && place->window != window)
        place->window = write_member(scratch, member, now, now - place->since) ? window : 0;
}

void deadlock_look(struct scratch *scratch, struct thread *holder, uint64_t java_id)
{
    const uint64_t now = ring_now();
    const struct known *place = place_of(java_id);

    if ((place && place->java_id && now - place->last_proved < LOOK_EVERY_NS) || !follow(holder, java_id) ||
        !prove(scratch))
        return;

    const bool afresh = first_proof_is_refuted();

    for (uint32_t i = 0; i < cycle.length; i++)
        note_member(scratch, &cycle.members[i], now, afresh);
}

/* An interrupt can end one. Among many threads, the rounds would seldom come back to a member. */
void deadlock_tend(uint64_t now)
{
    uint32_t count = 0;

    for (struct known *place = known; place < known + MOST_KNOWN; place++) {
        if (now > place->last_proved + PATIENCE_NS || (place->thread && place->thread->java_id != place->java_id))
            place->java_id = 0;

        struct scratch *scratch = place->java_id && now > place->last_proved + LOOK_EVERY_NS ? scratch_claim() : NULL;

        if (scratch) {
            deadlock_look(scratch, place->thread, place->java_id);
            scratch_release(scratch);
        }
        count += place->java_id && place->last_proved != place->since;
    }
    atomic_store_explicit(&ring_file->state->deadlocked_threads, count, memory_order_relaxed);
}
