#include "agent/sources/wall/virtual.h"

#include "agent/jvm/heap/lock.h"
#include "agent/jvm/heap/unmounted.h"
#include "agent/sample/sample.h"
#include "agent/sample/source.h"
#include "agent/sample/throttle.h"
#include "agent/sources/wall/blame.h"
#include "agent/sources/wall/common_stack.h"
#include "agent/sources/wall/draw.h"
#include "agent/sources/wall/glimpse.h"
#include "agent/walk/intern.h"
#include "agent/walk/unmounted.h"
#include "ring/ring.h"

/* While a collection's pause lasts, or the layout is being learnt. */
#define RETRY_NS (5 * NS_PER_MS)

static bool wall_is_on, lock_is_on;

static struct {
    enum {
        ROUND_DONE,
        ROUND_ASKED,
        ROUND_BEGUN
    } stage;
    uint32_t visits;
    uint64_t longest;
    uint64_t time; /* up to which the samples reach */
    uint64_t elapsed;
    struct scratch *scratch;
} round_state;

void virtual_configure(const struct conf *conf)
{
    if (!wall_is_on && !lock_is_on) {
        round_state.time = ring_now();
        round_state.stage = ROUND_DONE;
    }
    wall_is_on = conf && conf->wall.enabled;
    lock_is_on = conf && conf->lock.enabled;
}

/* The state that a platform thread would have in the same call. Sleep and I/O are parks with no blocker. */
static enum ring_thread_state state_of(const struct scratch *scratch, const struct unmounted *thread)
{
    if (thread->state == UNMOUNTED_BLOCKED)
        return RING_STATE_BLOCKED;
    if (thread->state == UNMOUNTED_WAITING)
        return RING_STATE_WAITING;
    if (thread->state != UNMOUNTED_PARKED)
        return RING_STATE_RUNNING;
    if (!thread->blocker_class && unmounted_is_in(scratch, "java/lang/VirtualThread", "sleepNanos"))
        return RING_STATE_SLEEPING;
    if (!thread->blocker_class && unmounted_is_in(scratch, "sun/nio/ch/Poller", "poll"))
        return RING_STATE_NATIVE;
    return RING_STATE_PARKED;
}

/* A thread that has been woken waits until it has a carrier. Monitors, and pinned threads' parks, are timed elsewhere.
 */
static bool waits_for_lock(const struct unmounted *thread)
{
    return thread->blocker_class && (thread->state == UNMOUNTED_PARKED || thread->state == UNMOUNTED_READY) &&
           class_is_lock(thread->blocker_class);
}

static void write_samples(struct scratch *scratch, const struct path *key, const struct unmounted *thread,
                          double threads)
{
    const uint64_t weight = (uint64_t)(threads * (double)round_state.elapsed);
    struct sample sample = {
        .time = round_state.time,
        .weight = weight,
        .stack = common_stack(scratch, round_state.time),
        .tally = {throttle_count(weight, round_state.elapsed, thread->id ^ round_state.time), round_state.elapsed},
    };
    struct lock lock;

    scratch->virtual_thread = thread->id;
    if (wall_is_on) {
        sample.kind = RING_SAMPLE_WALL;
        sample.state = state_of(scratch, thread);
        sample_write(scratch, NULL, &sample);
        ring_count(ring_file, RING_COUNTER_SAMPLES_WALL, 1);
    }
    if (glimpse_awaits(key, thread->id, &lock)) {
        blame_note_unmounted(key, &lock, weight);
        sample.lock.address = lock.address;
    }
    if (lock_is_on && waits_for_lock(thread)) {
        sample.kind = RING_SAMPLE_PARK;
        sample.subject = intern_text(scratch, class_name(thread->blocker_class));
        sample_write(scratch, NULL, &sample);
        ring_count(ring_file, RING_COUNTER_SAMPLES_LOCK, 1);
    }
}

/* The first look decides whether there is a sample, or else brief waits would weigh too little. */
static bool visit_drawn(const struct path *key, double threads)
{
    struct scratch *scratch = round_state.scratch;
    struct unmounted thread;
    uint32_t collections;

    if (!heap_begin(&collections) || !unmounted_read(path_follow(key), &thread) || !heap_unmoved(collections))
        return false;
    if (thread.state == UNMOUNTED_NOT || !(wall_is_on || waits_for_lock(&thread)))
        return true;
    if (!glimpse_read(scratch, key, &thread)) {
        scratch_clear_stack(scratch);
        scratch_mark(scratch, RING_MARK_CONTINUATION);
    }
    write_samples(scratch, key, &thread, threads);
    return true;
}

void virtual_ask(uint64_t now, uint32_t visits, uint64_t longest)
{
    if (glimpse_prepare() == GLIMPSE_UNASKED) {
        round_state.time = now;
    } else if (round_state.stage == ROUND_DONE) {
        round_state.stage = ROUND_ASKED;
        round_state.visits = visits;
        round_state.longest = longest;
    }
}

uint64_t virtual_tend(uint64_t now)
{
    if (round_state.stage == ROUND_DONE || glimpse_prepare() == GLIMPSE_IMPOSSIBLE)
        return SOURCE_IDLE;
    if (glimpse_prepare() == GLIMPSE_ASKED)
        return now - round_state.time < NS_PER_S ? now + RETRY_NS : SOURCE_IDLE;
    round_state.scratch = scratch_claim();
    if (!round_state.scratch)
        return SOURCE_IDLE;
    if (round_state.stage == ROUND_ASKED && now > round_state.time && draw_begin(round_state.visits, now)) {
        const uint64_t elapsed = now - round_state.time;

        round_state.elapsed = elapsed < round_state.longest ? elapsed : round_state.longest;
        round_state.time = now;
        round_state.stage = ROUND_BEGUN;
    }
    if (round_state.stage == ROUND_BEGUN && draw_continue(visit_drawn))
        round_state.stage = ROUND_DONE;
    scratch_release(round_state.scratch);
    return round_state.stage == ROUND_DONE ? SOURCE_IDLE : now + RETRY_NS;
}
