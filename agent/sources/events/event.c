#include "agent/sources/events/event.h"

#include "agent/sample/budget.h"
#include "agent/sample/sample.h"
#include "agent/walk/intern.h"
#include "base/clock.h"
#include "ring/names.h"
#include "ring/ring.h"

enum {
    /* A group that has been quiet may spend this many seconds of its throttle at once. */
    BURST_SECONDS = 10,
    /* In eighths of the rings. A window is sealed at four; all above these is kept for samples. */
    ROOM_FOR_FREQUENT = 5,
    ROOM_FOR_RARE = 6,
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

void event_write(enum conf_event_group group, const struct event *event)
{
    struct scratch *scratch = scratch_claim();

    if (scratch && event_record_write(scratch, event))
        ring_count(ring_file, RING_COUNTER_EVENTS, 1);
    else
        count_left_out(group);
    if (scratch)
        scratch_release(scratch);
}
