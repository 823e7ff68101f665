/*
 * A thread's CPU clock tells all that matters here. If it has not moved since the last visit, the stack is the same.
 * If it has not moved across a walk, the walk is sound. Otherwise the thread is running, and is sampled by its own
 * next timer signal. A clock that moves only at a tick, as in gVisor, proves nothing, and then each visit walks twice.
 * A thread that has stayed in one call of Unsafe.park() says so itself, which spares the system call for its clock.
 */
#include "agent/sources/wall/visit.h"

#include <string.h>

#include "agent/sample/callback.h"
#include "agent/sample/interrupt.h"
#include "agent/sample/link.h"
#include "agent/sample/sample.h"
#include "agent/sample/stillness.h"
#include "agent/sources/wall/blame.h"
#include "agent/walk/intern.h"
#include "base/clock.h"
#include "ring/ring.h"

enum {
    REPEATS_PER_RECORD = 128,
};

/* How long a thread that was seen running may then keep us waiting for a signal. */
#define OWED_PATIENCE_NS (2 * NS_PER_S)

/* A record that is being filled. */
struct repeats {
    uint32_t count;
    struct ring_record record;
    uint8_t entries[REPEATS_PER_RECORD * sizeof(struct ring_linked_repeat)];
};

static struct repeats plain_repeats, linked_repeats;

static struct {
    struct scratch *scratch;
    uint64_t now;
    uint64_t weight;
    uint64_t interval;
    uint32_t visits;
} round_state;

bool visit_begin(uint64_t now, uint64_t weight, uint64_t interval)
{
    round_state.scratch = scratch_claim();
    round_state.now = now;
    round_state.weight = weight;
    round_state.interval = interval;
    round_state.visits = 0;
    return round_state.scratch != NULL;
}

static size_t entry_size(const struct repeats *repeats)
{
    return repeats == &linked_repeats ? sizeof(struct ring_linked_repeat) : sizeof(struct ring_wall_repeat);
}

static void write_repeats(struct repeats *repeats)
{
    repeats->record = (struct ring_record){
        .size = (uint32_t)(sizeof(struct ring_record) + repeats->count * entry_size(repeats)),
        .type = repeats == &linked_repeats ? RING_RECORD_LINKED_REPEATS : RING_RECORD_WALL_REPEATS,
        .generation = round_state.scratch->generation,
        .time = round_state.now,
    };
    if (repeats->count && ring_write(ring_file, round_state.scratch->cpu, &repeats->record) != 0)
        sample_lose(RING_SAMPLE_WALL, repeats->count * round_state.weight);
    repeats->count = 0;
}

void visit_end(void)
{
    write_repeats(&plain_repeats);
    write_repeats(&linked_repeats);
    ring_count(ring_file, RING_COUNTER_SAMPLES_WALL, round_state.visits);
    scratch_release(round_state.scratch);
}

/* Only a thread itself changes its span, so one that has not run is in the same. */
static void repeat(struct thread *thread)
{
    struct repeats *repeats = thread->wall.linked ? &linked_repeats : &plain_repeats;
    const struct ring_linked_repeat entry = {
        .repeat.thread = thread_ref(thread, round_state.scratch),
        .repeat.stack = thread->wall.stack,
        .repeat.weight_us = (uint32_t)(round_state.weight / NS_PER_US),
        .repeat.state = thread->wall.state,
        .link = thread->wall.link,
    };

    if (thread->wall.linked)
        link_note_sampled(&entry.link);
    memcpy(repeats->entries + repeats->count * entry_size(repeats), &entry, entry_size(repeats));
    if (++repeats->count == REPEATS_PER_RECORD)
        write_repeats(repeats);
    if (thread->wall.may_await_lock)
        thread->wall.may_await_lock = blame_note(thread, round_state.weight);
}

void visit_settle(struct thread *thread)
{
    const uint64_t owed = atomic_exchange(&thread->wall.owed, 0);

    if (owed)
        sample_write_mark(thread, RING_SAMPLE_WALL, owed, RING_MARK_RAN_BRIEFLY);
}

static void owe(struct thread *thread, uint32_t edition)
{
    const uint64_t period = atomic_load(&ring_file->state->cpu_period_ns);

    atomic_fetch_add(&thread->wall.owed, round_state.weight);
    thread->wall.owed_since = round_state.now;
    /* Where CPU samples are at least as frequent as ours, they serve for both. */
    if (period && period <= round_state.interval)
        return;
    threads_lock();
    if (atomic_load(&thread->edition) == edition &&
        (atomic_load(&thread->wall.timer) != THREAD_NO_TIMER || thread_timer_create(thread, TIMER_FOR_WALL) == 0))
        (void)thread_timer_arm(thread, TIMER_FOR_WALL, 0, NEXT_TICK_NS, 0);
    else if (!period)
        visit_settle(thread);
    threads_unlock();
}

static bool method_is(const struct method_names *names, const char *holder, const char *prefix)
{
    return names->holder.length == strlen(holder) && symbol_starts_with(names->holder, holder) &&
           symbol_starts_with(names->name, prefix);
}

/* The JVM has one state for every kind of waiting, but the innermost method tells them apart. */
static enum ring_thread_state waiting_state(uintptr_t java_thread, uintptr_t innermost)
{
    struct method_names names;
    struct method method;

    if (!innermost)
        return RING_STATE_WAITING;
    if (optional_word(java_thread, hotspot.thread.pending_monitor) || !method_read(innermost, &method) ||
        !(method_modifiers(&method) & ACCESS_NATIVE) || !method_names(&method, &names))
        return RING_STATE_BLOCKED;
    if (method_is(&names, "java/lang/Thread", "sleep"))
        return RING_STATE_SLEEPING;
    if (method_is(&names, "jdk/internal/misc/Unsafe", "park") || method_is(&names, "sun/misc/Unsafe", "park"))
        return RING_STATE_PARKED;
    if (method_is(&names, "java/lang/Object", "wait") || method_is(&names, "java/lang/ref/Reference", "wait"))
        return RING_STATE_WAITING;
    return RING_STATE_BLOCKED;
}

static void count_visit(struct thread *thread)
{
    round_state.visits++;
    if (atomic_load(&thread->wall.owed) && round_state.now - thread->wall.owed_since > OWED_PATIENCE_NS)
        visit_settle(thread);
}

static bool can_repeat(const struct thread *thread)
{
    return thread->wall.stack && thread->wall.generation == round_state.scratch->generation &&
           round_state.weight / NS_PER_US <= UINT32_MAX;
}

static bool has_stayed_parked(const struct thread *thread)
{
    return thread->wall.parks % 2 && thread->wall.parks == atomic_load(&thread->parks) &&
           thread->wall.edition == atomic_load(&thread->edition);
}

void visit(struct thread *thread)
{
    struct scratch *scratch = round_state.scratch;
    struct sample sample = {.kind = RING_SAMPLE_WALL, .time = round_state.now, .weight = round_state.weight};
    struct stillness still;
    uint32_t parks;

    if (has_stayed_parked(thread) && can_repeat(thread)) {
        count_visit(thread);
        repeat(thread);
        return;
    }
    if (!stillness_begin(thread, &still) || callback_thread_is_agents(thread))
        return;

    const bool unchanged = still.cpu_time == thread->wall.cpu_clock && still.edition == thread->wall.edition &&
                           !stillness_clocks_are_coarse();

    count_visit(thread);
    if (unchanged && can_repeat(thread)) {
        repeat(thread);
        return;
    }
    thread->wall.stack = 0;
    thread->wall.cpu_clock = still.cpu_time;
    thread->wall.edition = still.edition;
    if (!stillness_walk(scratch, &still)) {
        owe(thread, still.edition);
        return;
    }
    link_capture(scratch, thread);
    parks = atomic_load(&thread->parks);
    sample.state =
        still.state == hotspot.state.in_native ? RING_STATE_NATIVE : waiting_state(still.java_thread, still.innermost);
    if (!stillness_holds(scratch, thread, &still)) {
        owe(thread, still.edition);
        return;
    }
    sample_write(scratch, thread, &sample);
    thread->wall.may_await_lock =
        (sample.state == RING_STATE_BLOCKED || sample.state == RING_STATE_PARKED) && blame_note(thread, sample.weight);
    /* Only a stack that has lasted earns a place among the names; a repeat cannot say which virtual thread it is. */
    if (unchanged && !scratch->virtual_thread && !scratch->provisional) {
        thread->wall.stack = intern_stack(scratch);
        thread->wall.generation = scratch->generation;
        thread->wall.parks = sample.state == RING_STATE_PARKED ? parks : 0;
        thread->wall.state = (uint8_t)sample.state;
        thread->wall.linked = scratch->linked;
        thread->wall.link = scratch->link;
    }
}
