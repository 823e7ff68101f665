#include "agent/sources/events/event.h"

#include <string.h>

#include "agent/sample/budget.h"
#include "agent/sample/sample.h"
#include "agent/walk/intern.h"
#include "agent/walk/walk.h"
#include "base/clock.h"
#include "ring/names.h"
#include "ring/ring.h"

enum {
    /* A group that has been quiet may spend this many seconds of its throttle at once. */
    BURST_SECONDS = 10,
    /* In eighths of the rings. A window is sealed at four; all above these is kept for samples. */
    ROOM_FOR_FREQUENT = 5,
    ROOM_FOR_RARE = 6,
    LARGEST_FIXED_VALUE = 1 + sizeof(int64_t),
};

static struct group {
    _Atomic bool is_on;
    _Atomic int64_t threshold;
    _Atomic int64_t tokens;
    double rate; /* a second; this and `owed` are the agent's thread's */
    double owed;
} groups[CONF_EVENT_GROUPS];

_Static_assert(RING_COUNTER_LEFT_OUT_THREAD - RING_COUNTER_LEFT_OUT_GC == CONF_EVENTS_THREAD, "in the same order");

static void count_left_out(enum conf_event_group group)
{
    ring_count(ring_file, RING_COUNTER_LEFT_OUT_GC + (unsigned)group, 1);
}

bool event_group_is_on(enum conf_event_group group)
{
    return atomic_load_explicit(&groups[group].is_on, memory_order_relaxed);
}

bool event_has_room(void)
{
    return sample_rings_are_below(ROOM_FOR_RARE);
}

/* These groups bring new names with them, of which samples must not run short either. */
static bool has_room_for_names(enum conf_event_group group)
{
    return group < CONF_EVENTS_COMPILE ||
           atomic_load(&ring_generation(ring_file, scratch_generation())->used) <= intern_renewal_mark();
}

static bool take_token(struct group *group)
{
    return atomic_load_explicit(&group->tokens, memory_order_relaxed) > 0 &&
           atomic_fetch_sub_explicit(&group->tokens, 1, memory_order_relaxed) > 0;
}

static bool admit(enum conf_event_group group, int64_t duration, bool rare)
{
    if (!event_group_is_on(group))
        return false;
    if (duration >= atomic_load_explicit(&groups[group].threshold, memory_order_relaxed) &&
        (rare ? event_has_room()
              : sample_rings_are_below(ROOM_FOR_FREQUENT) && has_room_for_names(group) && take_token(&groups[group])))
        return true;
    count_left_out(group);
    return false;
}

bool event_admit(enum conf_event_group group, int64_t duration)
{
    return admit(group, duration, false);
}

bool event_admit_rare(enum conf_event_group group, int64_t duration)
{
    return admit(group, duration, true);
}

static int64_t burst_of(const struct group *group)
{
    return group->rate * BURST_SECONDS > 1 ? (int64_t)(group->rate * BURST_SECONDS) : 1;
}

void event_configure(const struct conf *conf)
{
    for (enum conf_event_group i = 0; i < CONF_EVENT_GROUPS; i++) {
        const bool is_on = conf && conf_event_group_is_on(conf, i);
        struct group *group = &groups[i];

        if (is_on && conf->events.groups[i].throttle.value) {
            const struct conf_throttle throttle = conf->events.groups[i].throttle;
            const double before = group->rate;

            group->rate = throttle.kind == CONF_THROTTLE_RATE ? (double)throttle.value
                                                              : (double)NS_PER_S / (double)throttle.value;
            if (group->rate != before)
                atomic_store(&group->tokens, burst_of(group));
            atomic_store(&group->threshold, (int64_t)conf->events.groups[i].threshold_ns);
        }
        atomic_store(&group->is_on, is_on);
    }
}

void event_refill(uint64_t now)
{
    static uint64_t last;
    const double seconds = last ? (double)(now - last) / NS_PER_S / budget_slowdown() : 0;

    last = now;
    for (struct group *group = groups; group < groups + CONF_EVENT_GROUPS; group++) {
        const int64_t room = burst_of(group) - atomic_load(&group->tokens);
        const int64_t earned = (int64_t)(group->owed + group->rate * seconds);

        group->owed += group->rate * seconds - (double)earned;
        atomic_fetch_add(&group->tokens, earned < room ? earned : room);
    }
}

static uint8_t *put(uint8_t *at, enum ring_value_tag tag, const void *payload, size_t size)
{
    *at = (uint8_t)tag;
    memcpy(at + 1, payload, size);
    return at + 1 + size;
}

static ring_ref method_ref(struct scratch *scratch, uintptr_t address)
{
    struct method method;
    struct method_names names;

    if (!address || !method_read(address, &method) || !method_names(&method, &names))
        return 0;
    return intern_method(scratch, &names, method_modifiers(&method) & ACCESS_OF_SOURCE);
}

/* `room` is for text, beyond what any value may take. */
static uint8_t *put_value(struct scratch *scratch, uint8_t *at, const struct event_value *value, size_t *room)
{
    uint16_t length;
    ring_ref ref;

    switch (value->kind) {
    case VALUE_INTEGER:
        return put(at, RING_VALUE_INTEGER, &value->integer, sizeof(value->integer));
    case VALUE_REAL:
        return put(at, RING_VALUE_REAL, &value->real, sizeof(value->real));
    case VALUE_TEXT:
        length = (uint16_t)(value->text.length < *room ? value->text.length : *room);
        *room -= length;
        at = put(at, RING_VALUE_TEXT, &length, sizeof(length));
        memcpy(at, value->text.at, length);
        return at + length;
    case VALUE_METHOD:
        ref = method_ref(scratch, value->method);
        break;
    default:
        ref = value->thread ? thread_ref(value->thread, scratch) : 0;
        break;
    }
    return put(at, RING_VALUE_NAME, &ref, sizeof(ref));
}

/* The values go after the stack, in the room that it has not used. */
static bool build_and_write(struct scratch *scratch, const struct event *event)
{
    const uintptr_t java_thread = event->with_stack && event->thread ? atomic_load(&event->thread->java_thread) : 0;
    const size_t fixed = event->value_count * LARGEST_FIXED_VALUE + RING_RECORD_ALIGN;

    if (java_thread)
        (void)walk_java_frames(scratch, java_thread);

    uint8_t *start = scratch->headroom + SCRATCH_HEADROOM - sizeof(struct ring_event);
    uint8_t *at = (uint8_t *)(scratch->words + scratch->word_count);
    size_t room = (SCRATCH_WORDS - scratch->word_count) * sizeof(uint32_t);

    if (room < fixed)
        return false;
    room -= fixed;
    for (size_t i = 0; i < event->value_count; i++)
        at = put_value(scratch, at, &event->values[i], &room);
    while ((at - start) % RING_RECORD_ALIGN)
        *at++ = 0;

    const struct ring_event header = {
        .record.size = (uint32_t)(at - start),
        .record.type = RING_RECORD_EVENT,
        .record.generation = scratch->generation,
        .record.thread = event->thread ? thread_ref(event->thread, scratch) : 0,
        .record.time = event->end,
        .duration = event->duration > 0 ? (uint64_t)event->duration : 0,
        .type = (uint16_t)event->type,
        .value_count = (uint16_t)event->value_count,
        .word_count = scratch->word_count,
    };

    return ring_write(ring_file, scratch->cpu, memcpy(start, &header, sizeof(header))) == 0;
}

void event_write(enum conf_event_group group, const struct event *event)
{
    struct scratch *scratch = scratch_claim();

    if (scratch && build_and_write(scratch, event))
        ring_count(ring_file, RING_COUNTER_EVENTS, 1);
    else
        count_left_out(group);
    if (scratch)
        scratch_release(scratch);
}
