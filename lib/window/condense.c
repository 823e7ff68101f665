#include "lib/window/condense.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "lib/util/hash.h"
#include "lib/window/code.h"
#include "lib/window/fields.h"
#include "lib/window/round.h"

#define HOUR (3600 * (int64_t)NS_PER_S)
#define OVERSHOOT 1.25 /* of the bound, before anything is thinned */

enum {
    FINAL_ROUNDS = 4,
    /* A CPU sample of several periods is as many JFR events, so the period grows with the weights. */
    LEAST_CPU_EVENTS = 4096,
    CPU_EVENTS_PER_SAMPLE = 2,
    MOST_CPU_EVENTS = 65536,
    CPU_EVENTS_PER_HOUR = 128, /* in the quietest hour, whose total is then right to within 1% */
    MOST_HOURS = 26,
};

/* Whether a thread's next wall sample finds it as it was, with no time missing in between. */
static bool goes_on(const struct window *window, const struct window_sample *run, const struct window_sample *next)
{
    const double gap = (double)next->time - (double)run->time - (double)run->value;

    return run->stack == next->stack && run->state == next->state && run->link == next->link && next->extent > 0 &&
           next->time > window_sum(run->time, run->extent) &&
           fabs(gap) <= fmax((double)window->wall_period, (double)next->value / 4);
}

/* A wait that lasts is one sample in each window, and becomes one in each slice, whose totals thinning keeps. */
static int join_waits(const struct thinning *thinning, struct window *window)
{
    size_t *last = calloc((size_t)window->threads.count + 1, sizeof(*last)); /* by thread: 1 + an index */
    size_t kept = 0;

    if (!last)
        return -ENOMEM;
    for (size_t i = 0; i < window->samples.count; i++) {
        const struct window_sample sample = window->samples.items[i];
        const bool is_wall = sample.type == SAMPLE_WALL;
        struct window_sample *run =
            is_wall && last[sample.thread] ? &window->samples.items[last[sample.thread] - 1] : NULL;

        if (run && run->time >= 0 && goes_on(window, run, &sample) &&
            thinning_slice_of(thinning, window, run->time) == thinning_slice_of(thinning, window, sample.time)) {
            run->count = window_sum(run->count, sample.count);
            run->extent = window_sum(sample.time - run->time, sample.extent);
            run->value = window_sum(run->value, sample.value);
            continue;
        }
        window->samples.items[kept++] = sample;
        if (is_wall)
            last[sample.thread] = kept;
    }
    window->samples.count = kept;
    free(last);
    return 0;
}

/* Each window repeats the JVM's flags and the like. */
static int drop_repeats(struct window *window)
{
    struct intern seen = {0};
    size_t kept = 0;

    for (size_t i = 0; i < window->events.count; i++) {
        const struct window_event *event = &window->events.items[i];

        if (window_event_describes_jvm(event)) {
            const struct event_field *fields[EVENT_MAX_VALUES];
            const size_t count = event_type_flatten(event->type, fields);
            union window_value key[1 + EVENT_MAX_VALUES] = {{(int64_t)event->type->id << 32 | event->stack}};
            const uint32_t known = seen.count;

            memcpy(key + 1, window->values.items + event->first_value, count * sizeof(*key));
            if (intern_add(&seen, key, (1 + count) * sizeof(*key)) && seen.count == known)
                continue;
        }
        window->events.items[kept++] = *event;
    }
    window->events.count = kept;

    const int error = seen.failed ? -ENOMEM : 0;

    intern_release(&seen);
    return error;
}

/* Only a copy is rid of the names that nothing uses any more. */
static int rebuild(struct condenser *condenser)
{
    struct window *copy = window_new();
    const int error = copy ? window_merge(copy, condenser->window) : -ENOMEM;

    window_free(condenser->window);
    condenser->window = copy;
    return error;
}

static int thin(struct thinning *thinning, struct window *window)
{
    const int error = thin_samples(thinning, window);

    return error ? error : thin_events(thinning, window);
}

/* Thins what is there, so that the rest of the period should fit too. `done` is the share that is there. */
static int fit(struct condenser *condenser, double done)
{
    const double most = (double)condenser->memory * OVERSHOOT;

    if ((double)window_memory(condenser->window) <= most)
        return 0;

    /* The copy would double the memory, so it is made before thinning only if it can make that needless. */
    const size_t values = condenser->window->values.count * sizeof(union window_value);
    const bool copy_may_fit =
        !condenser->thinning.events &&
        (window_has_code(condenser->window) || (double)(window_memory(condenser->window) - values) <= most);

    /* Machine code is bulky, and of no use without all its samples. */
    window_remove_code(condenser->window);

    int error = copy_may_fit ? rebuild(condenser) : 0;

    if (error || (double)window_memory(condenser->window) <= most)
        return error;

    /* Samples share their names, so a window shrinks more slowly than their number. */
    const double share = done * pow((double)condenser->memory / (double)window_memory(condenser->window), 1.5);

    error = thinning_tighten(&condenser->thinning, condenser->window, share);
    if (!error)
        error = thin(&condenser->thinning, condenser->window);
    return error ? error : rebuild(condenser);
}

int condenser_add(struct condenser *condenser, struct window *window)
{
    struct thinning *thinning = &condenser->thinning;

    if (!condenser->window) {
        const int64_t identity[] = {condenser->start, condenser->end, window_counter(window, COUNTER_THINNED)};

        thinning->slice = thinning_slice(condenser->end - condenser->start);
        thinning->seed = hash64(identity, sizeof(identity), hash64(window->run_id, sizeof(window->run_id), 0));
        condenser->window = window_new();
    }
    if (!window_counter(window, COUNTER_MERGED))
        window_count(window, COUNTER_MERGED, 1);
    if (thinning->events)
        window_remove_code(window);

    int error = condenser->window ? live_snapshots_take(&condenser->snapshots, window) : -ENOMEM;

    if (!error)
        error = thin_samples(thinning, window);
    if (!error)
        error = window_merge(condenser->window, window);
    if (error)
        return error;
    /* window_merge() keeps only what all windows share, which would lose how the JVM ended. */
    window_copy_properties(condenser->window, window);
    error = join_waits(thinning, condenser->window);
    if (!error)
        error = drop_repeats(condenser->window);
    if (!error)
        error = thin_events(thinning, condenser->window);

    const double done = (double)(window->end - condenser->start + 1) / (double)(condenser->end - condenser->start + 1);

    return error || window->end >= condenser->end ? error : fit(condenser, fmin(done, 1));
}

/* A snapshot is a window of its own, with the properties of its time. */
static int add_snapshots(struct condenser *condenser)
{
    int error = 0;

    for (size_t i = 0; i < condenser->snapshots.windows.count && !error; i++) {
        struct window *snapshot = condenser->snapshots.windows.items[i];

        window_copy_properties(snapshot, condenser->window);
        error = window_merge(condenser->window, snapshot);
    }
    live_snapshots_release(&condenser->snapshots);
    return error;
}

/* The least CPU time in an hour of the clock that has any, and that the window has at least half of. */
static int64_t quietest_hour(const struct window *window)
{
    const int64_t first = window_sum(window->start, HOUR / 2) / HOUR;
    const int64_t count = MIN(window_sum(window->end, HOUR / 2) / HOUR - first, MOST_HOURS);
    int64_t totals[MOST_HOURS] = {0};
    int64_t least = INT64_MAX;

    for (size_t i = 0; i < window->samples.count; i++) {
        const struct window_sample *sample = &window->samples.items[i];
        const int64_t hour = sample->time / HOUR - first;

        if (sample->type == SAMPLE_CPU && hour >= 0 && hour < count)
            totals[hour] = window_sum(totals[hour], sample->value);
    }
    for (int64_t hour = 0; hour < count; hour++)
        least = totals[hour] ? MIN(least, totals[hour]) : least;
    return least;
}

static int settle_periods(struct condenser *condenser)
{
    struct window *window = condenser->window;
    int64_t cpu_time = 0;
    int64_t events = 0;

    for (size_t i = 0; i < window->samples.count; i++) {
        const struct window_sample *sample = &window->samples.items[i];

        if (sample->type == SAMPLE_CPU) {
            cpu_time = window_sum(cpu_time, sample->value);
            events += CPU_EVENTS_PER_SAMPLE;
        }
        /* JFR has an int for the periods of a wall sample. */
        while (sample->type == SAMPLE_WALL && window->wall_period > 0 &&
               sample->value / window->wall_period > INT32_MAX / 2)
            window->wall_period *= 2;
    }

    const int64_t least = window_counter(window, COUNTER_THINNED) ? LEAST_CPU_EVENTS : MOST_CPU_EVENTS;

    if (window->cpu_period <= 0 || !cpu_time)
        return 0;

    const int64_t fine_enough = MAX(quietest_hour(window) / CPU_EVENTS_PER_HOUR, cpu_time / MOST_CPU_EVENTS);
    const int64_t factor = MIN(cpu_time / MAX(events, least), fine_enough) / window->cpu_period;

    window->cpu_period *= MAX(factor, 1);
    return thin_to_cpu_period(&condenser->thinning, window);
}

int condenser_finish(struct condenser *condenser)
{
    int error = condenser->window ? add_snapshots(condenser) : -EINVAL;

    for (int round = 0; round < FINAL_ROUNDS && !error; round++)
        error = fit(condenser, 1);
    if (!error)
        error = settle_periods(condenser);
    return error ? error : window_round(condenser->window);
}

void condenser_release(struct condenser *condenser)
{
    window_free(condenser->window);
    condenser->window = NULL;
    thinning_release(&condenser->thinning);
    live_snapshots_release(&condenser->snapshots);
}
