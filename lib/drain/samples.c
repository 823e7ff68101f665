/* Records that become samples. */
#include "base/clock.h"
#include "lib/drain/exceptions.h"
#include "lib/drain/own_work.h"
#include "lib/drain/owners.h"
#include "lib/drain/reading.h"

enum {
    KNOWN_PARTS =
        RING_PART_LINK | RING_PART_VIRTUAL | RING_PART_TALLY | RING_PART_PLACE | RING_PART_STACK | RING_PART_LOCK,
};

struct parts {
    struct window_link link;
    uint64_t virtual_id;
    struct ring_tally tally;
    struct ring_place place;
    uint64_t stack;
    struct ring_awaited lock;
};

_Static_assert(sizeof(struct window_link) == sizeof(struct ring_link), "one is read as the other");

static enum thread_state state_of(uint8_t state)
{
    static const enum thread_state states[] = {
        [RING_STATE_RUNNING] = THREAD_RUNNING,   [RING_STATE_NATIVE] = THREAD_NATIVE,
        [RING_STATE_SLEEPING] = THREAD_SLEEPING, [RING_STATE_WAITING] = THREAD_WAITING,
        [RING_STATE_PARKED] = THREAD_PARKED,     [RING_STATE_BLOCKED] = THREAD_BLOCKED,
    };

    return state < COUNT_OF(states) ? states[state] : THREAD_UNKNOWN;
}

/* The agent walks a stack at the first two sights of a wait, and then repeats it until the thread has run. */
static bool is_another_wait(const struct window *window, const struct window_sample *run, unsigned walks_before)
{
    return walks_before != 1 && run->state != THREAD_RUNNING && !window_thread(window, run->thread)->is_virtual;
}

/* Lengthens the thread's last wall sample if nothing has changed since; else starts a new one. */
static void add_wall(struct reading *reading, struct window_sample *sample, bool was_walked)
{
    struct window *window = reading->window;
    const int64_t last_seen = sample->time + sample->extent;

    if (sample->thread >= reading->wall_runs.count &&
        !array_extend(&reading->wall_runs, sample->thread + 1 - reading->wall_runs.count)) {
        window->failed = true;
        return;
    }

    struct wall_run *last = &reading->wall_runs.items[sample->thread];
    struct window_sample *run = last->number ? &window->samples.items[last->number - 1] : NULL;
    const size_t count = window->samples.count;

    if (run && run->stack == sample->stack && run->state == sample->state && run->link == sample->link) {
        run->value = window_sum(run->value, sample->value);
        run->extent = last_seen - run->time;
        run->count += was_walked && is_another_wait(window, run, last->walks);
        last->walks = was_walked ? last->walks + 1 : 0;
        return;
    }
    if (run && sample->time < run->time + run->extent) {
        sample->time = run->time + run->extent;
        sample->extent = last_seen - sample->time;
    }
    window_add_sample(window, sample);
    if (window->samples.count > count)
        *last = (struct wall_run){window->samples.count, was_walked};
}

static bool take_parts(struct unread *unread, unsigned present, struct parts *parts)
{
    return (!(present & RING_PART_LINK) || unread_take(unread, &parts->link, sizeof(parts->link))) &&
           (!(present & RING_PART_VIRTUAL) || unread_take(unread, &parts->virtual_id, sizeof(parts->virtual_id))) &&
           (!(present & RING_PART_TALLY) || unread_take(unread, &parts->tally, sizeof(parts->tally))) &&
           (!(present & RING_PART_PLACE) || unread_take(unread, &parts->place, sizeof(parts->place))) &&
           (!(present & RING_PART_STACK) || unread_take(unread, &parts->stack, sizeof(parts->stack))) &&
           (!(present & RING_PART_LOCK) || unread_take(unread, &parts->lock, sizeof(parts->lock)));
}

static uint32_t thread_of(const struct reading *reading, const struct ring_record *record, uint64_t virtual_id)
{
    const uint32_t thread = resolve(reading->resolver, record->generation, record->thread, RESOLVE_THREAD);
    const struct window_thread carried = {.java_id = (int64_t)virtual_id, .is_virtual = 1, .carrier = thread};

    return virtual_id ? window_add_thread(reading->window, &carried) : thread;
}

bool read_sample(struct reading *reading, const union ring_record_buffer *record)
{
    const struct ring_sample *in = &record->sample;
    const uint32_t generation = in->record.generation;

    if (in->record.size < sizeof(*in))
        return false;

    const enum sample_type type = profile_type_of_kind(in->kind);

    /* A later release's. A snapshot comes whole, in a record of its own. */
    if (type == SAMPLE_TYPE_COUNT || profile_is(type, PROFILE_SNAPSHOT) || (in->parts & ~KNOWN_PARTS))
        return true;

    struct unread unread = unread_after(record, sizeof(*in));
    struct parts parts = {.tally = {.count = 1, .observed = in->weight}};
    const uint32_t *words =
        take_parts(&unread, in->parts, &parts) ? unread_skip(&unread, in->word_count * sizeof(*words)) : NULL;

    if (!words || in->weight > INT64_MAX)
        return false;

    struct window_sample sample = {
        .time = reading_time(reading, in->record.time,
                             profile_types[type].event.flags & EVENT_HAS_DURATION ? parts.tally.observed : 0),
        .value = (int64_t)in->weight,
        .count = (int64_t)parts.tally.count,
        .link = window_add_link(reading->window, &parts.link),
        .type = type,
        .state = in->kind == RING_SAMPLE_PARK ? THREAD_PARKED : THREAD_BLOCKED,
    };

    sample.thread = thread_of(reading, &in->record, parts.virtual_id);

    const struct ring_tally *tally = in->parts & RING_PART_TALLY ? &parts.tally : NULL;

    if (!possible_take(&reading->possible,
                       &(struct possible_claim){type, in->weight, tally, sample.thread, words, in->word_count}))
        return false;
    sample.stack = in->parts & RING_PART_STACK
                       ? resolve(reading->resolver, generation, (ring_ref)parts.stack, RESOLVE_STACK)
                       : resolve_words(reading->resolver, generation, words, in->word_count);
    if (type == SAMPLE_CPU && (in->parts & RING_PART_PLACE))
        read_place(reading, &parts.place, &sample);
    if (type == SAMPLE_WALL) {
        sample.state = state_of(in->state);
        sample.count = 0;
        add_wall(reading, &sample, true);
        return true;
    }
    /* Time stays, under its mark, since the process did spend it. A count is the application's alone. */
    if (type != SAMPLE_CPU && own_work_is(reading->window, sample.stack))
        return true;
    sample.subject = resolve(reading->resolver, generation, in->subject,
                             profile_types[type].subject == SUBJECT_NAME ? RESOLVE_TEXT : RESOLVE_CLASS);
    if (in->parts & RING_PART_LOCK)
        sample.lock = owners_add_lock(reading->window, &parts.lock, sample.subject);
    if (type == SAMPLE_EXCEPTIONS)
        exceptions_refine(reading->window, &sample);
    window_add_sample(reading->window, &sample);
    return true;
}

bool read_wall_repeats(struct reading *reading, const union ring_record_buffer *record)
{
    const struct ring_record *in = &record->record;
    const uint64_t period = (uint64_t)possible_period(reading->seal->wall_period_ns);
    struct unread unread = unread_after(record, sizeof(*in));
    const size_t size =
        in->type == RING_RECORD_LINKED_REPEATS ? sizeof(struct ring_linked_repeat) : sizeof(struct ring_wall_repeat);
    struct {
        struct ring_wall_repeat repeat;
        struct window_link link;
    } entry = {0};

    while (unread_take(&unread, &entry, size)) {
        const struct ring_wall_repeat repeat = entry.repeat;
        const uint64_t weight = repeat.weight_us * NS_PER_US;
        /* A repeat may stand for several observations, of which the record's time is the last. */
        struct window_sample sample = {
            .time = reading_time(reading, in->time, period && weight > period ? weight - period : 0),
            .value = (int64_t)weight,
            .link = window_add_link(reading->window, &entry.link),
            .type = SAMPLE_WALL,
            .state = state_of(repeat.state),
        };

        sample.extent = reading_time(reading, in->time, 0) - sample.time;
        sample.thread = resolve(reading->resolver, in->generation, repeat.thread, RESOLVE_THREAD);
        sample.stack = resolve(reading->resolver, in->generation, repeat.stack, RESOLVE_STACK);
        if (possible_take(&reading->possible, &(struct possible_claim){SAMPLE_WALL, weight, .thread = sample.thread}))
            add_wall(reading, &sample, false);
        else
            reading->impossible++;
    }
    return unread.size == 0;
}

bool read_live(struct reading *reading, const union ring_record_buffer *record)
{
    const struct ring_record *in = &record->record;
    struct unread unread = unread_after(record, sizeof(*in));
    const enum sample_type type = in->type == RING_RECORD_NATIVE ? SAMPLE_NATIVE : SAMPLE_LIVE;
    struct ring_live_site site;

    while (unread_take(&unread, &site, sizeof(site))) {
        struct window_sample sample = {
            .time = reading_time(reading, in->time, 0),
            .value = (int64_t)site.bytes,
            .count = (int64_t)site.objects,
            .type = type,
        };

        if (site.objects > site.bytes ||
            !possible_take(&reading->possible, &(struct possible_claim){.type = type, .weight = site.bytes})) {
            reading->impossible++;
            continue;
        }
        sample.stack = resolve(reading->resolver, in->generation, site.stack, RESOLVE_STACK);
        sample.subject = resolve(reading->resolver, in->generation, site.object_class, RESOLVE_CLASS);
        if (!own_work_is(reading->window, sample.stack))
            window_add_sample(reading->window, &sample);
    }
    return unread.size == 0;
}
