/* Which account each sample belongs to. */
#include "lib/analysis/ledger.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/window/fields.h"
#include "lib/window/names.h"

#define WORKING_SHARE 0.01 /* of a window, in CPU time */
#define LONG_WAIT_NS 0.3e9
#define LONG_LOCK_WAIT_NS 0.5e9
#define WARM_UP_NS 300e9
#define LONGEST_START_NS 600e9

enum {
    WAKING_NS = 50000000, /* that threads may take to go on after a pause */
    PAUSE_SLOTS = 4096,
    POOL_NAME_MAX = 128,
};

const char *const wait_labels[WAIT_KINDS] = {
    [WAIT_NATIVE] = "blocked in native code",  [WAIT_ASLEEP] = "asleep",  [WAIT_PARKED] = "waiting",
    [WAIT_STALLED] = "stalled inside the JVM", [WAIT_NONE] = "computing",
};

struct thread_work {
    double cpu, any;
};

struct sorting {
    struct booking *booking;
    struct ledger *ledger;
    const struct window *window;
    double length;
    double visit;                /* the time between a platform thread's wall samples */
    struct thread_work *threads; /* by id */
    bool has[SAMPLE_TYPE_COUNT];
    bool has_unmounted_monitor_waits;
    int64_t starting_until;
    bool paused[PAUSE_SLOTS];
    struct buffer label;
};

static bool is_on(const struct window *window, enum sample_type type)
{
    char key[64];
    (void)snprintf(key, sizeof(key), "%s.enabled", profile_types[type].name);
    const char *value = window_setting(window, key);
    return value && strcmp(value, "true") == 0;
}

static size_t slot_of(const struct sorting *sorting, int64_t time)
{
    double slot = ((double)time - (double)sorting->window->start) / sorting->length * PAUSE_SLOTS;
    if (slot <= 0)
        return 0;
    return slot < PAUSE_SLOTS ? (size_t)slot : PAUSE_SLOTS - 1;
}

static void mark_pauses(struct sorting *sorting)
{
    for (size_t i = 0; i < sorting->window->events.count; i++) {
        const struct window_event *event = &sorting->window->events.items[i];
        if (event->duration <= 0 ||
            !(window_event_is(event, "jdk.SafepointBegin") || window_event_is(event, "jdk.GCPhasePause")))
            continue;
        size_t first = slot_of(sorting, event->time);
        memset(sorting->paused + first, true, slot_of(sorting, window_sum(event->time, event->duration)) - first + 1);
    }
}

/* A thread that is held at a safepoint, or in `new` while the collector runs, looks like one at a monitor. */
static bool is_paused(const struct sorting *sorting, const struct window_sample *sample)
{
    size_t first = slot_of(sorting, window_sum(sample->time, sample->extent > 0 ? 0 : -WAKING_NS));
    size_t last = slot_of(sorting, window_sum(sample->time, sample->extent > 0 ? sample->extent : 0));
    size_t paused = 0;
    for (size_t slot = first; slot <= last; slot++)
        paused += sorting->paused[slot];
    return sample->extent > 0 ? 2 * paused > last - first + 1 : paused > 0;
}

static bool is_unmounted(const struct window *window, const struct window_sample *sample)
{
    const struct window_thread *thread = window_thread(window, sample->thread);
    return thread->is_virtual && !thread->carrier;
}

static bool is_main(const struct sorting *sorting, const struct window_sample *sample)
{
    return strcmp(names_thread(sorting->window, sample->thread), "main") == 0;
}

static bool is_younger(const struct sorting *sorting, const struct window_sample *sample, double age)
{
    int64_t started = sorting->booking->run->started;
    return started && (double)sample->time - (double)started < age;
}

static unsigned traits_of(const struct sorting *sorting, const struct window_sample *sample)
{
    return places_find(&sorting->booking->places, sample->stack)->traits;
}

/* How long each wait of a wall sample lasted; 0 if too short to tell. Two sights may be of two waits by chance. */
static double duration_of(const struct sorting *sorting, const struct window_sample *sample)
{
    double each = ((double)sample->extent + sorting->visit) / (1 + (double)sample->count);
    return each >= fmax(0.95 * LONG_WAIT_NS, 2.5 * sorting->visit) ? each : 0;
}

static const char *class_of(struct sorting *sorting, const struct window_sample *sample)
{
    sorting->label.size = 0;
    names_append_class(&sorting->label, window_string(sorting->window, sample->subject));
    return places_name(&sorting->ledger->names, buffer_text(&sorting->label));
}

static void book(struct sorting *sorting, enum account account, const struct window_sample *sample, const char *label)
{
    struct occurrence occurrence = {.label = label, .value = (double)sample->value, .count = (double)sample->count};
    struct place place = *places_find(&sorting->booking->places, sample->stack);
    if (sample->type == SAMPLE_WALL) {
        /* A span is a request, whatever serves it. */
        place.traits |= sample->link ? IS_SERVING : 0;
        place.traits |= window_thread(sorting->window, sample->thread)->carrier ? IS_PINNED : 0;
        occurrence.by_library = label != wait_labels[WAIT_NONE];
        occurrence.duration = duration_of(sorting, sample);
        occurrence.weight = sample->extent > 0 ? sorting->visit : 0;
        occurrence.count = 1 + (double)sample->count;
    }
    occurrence.place = &place;
    ledger_book(sorting->booking, account, sample->thread, sample->stack, occurrence);
}

/* A wall sample knows no class, so that is no part of what tells the sites of lock waits apart. */
static void book_lock(struct sorting *sorting, const struct window_sample *sample, bool counts)
{
    struct occurrence occurrence = {
        .label = "",
        .by_library = true,
        .value = counts ? (double)sample->value : 0,
        .count = (double)sample->count + (sample->type == SAMPLE_WALL),
        .duration = sample->type == SAMPLE_WALL ? duration_of(sorting, sample) : 0,
    };
    struct site *site = ledger_book(sorting->booking, ACCOUNT_LOCKS, sample->thread, sample->stack, occurrence);
    if (site && sample->subject)
        site->label = class_of(sorting, sample);
}

/*
 * A lock sample is taken when its wait ends, which a long one may not. So long waits count by their wall samples, as
 * do those of unmounted virtual threads, and short ones by their lock samples.
 */
static double longest_timed_wait(const struct sorting *sorting)
{
    return fmax(LONG_LOCK_WAIT_NS, 3 * sorting->visit);
}

static void sort_lock(struct sorting *sorting, const struct window_sample *sample, unsigned traits)
{
    /* The JDK records every park, whatever it was for. */
    if (sample->state != THREAD_BLOCKED && !(traits & IS_LOCK)) {
        if (!sorting->window->counters.count)
            book(sorting, ACCOUNT_WAITS, sample, wait_labels[WAIT_PARKED]);
        return;
    }
    bool is_virtual = window_thread(sorting->window, sample->thread)->is_virtual;
    bool is_in_wall = (double)sample->value / fmax(1, (double)sample->count) >= longest_timed_wait(sorting) ||
                      (sample->state == THREAD_BLOCKED ? is_virtual && sorting->has_unmounted_monitor_waits
                                                       : is_unmounted(sorting->window, sample));
    book_lock(sorting, sample, !is_in_wall || !sorting->has[SAMPLE_WALL] || sorting->ledger->of_span);
}

static void sort_lock_wait(struct sorting *sorting, const struct window_sample *sample)
{
    const bool is_timed = sorting->has[SAMPLE_LOCK] || is_on(sorting->window, SAMPLE_LOCK);
    const bool is_sure = sample->state == THREAD_PARKED || is_unmounted(sorting->window, sample);
    if (sorting->ledger->of_span && sorting->has[SAMPLE_LOCK])
        return;
    if (!is_sure && is_paused(sorting, sample))
        return;
    if (is_timed && !is_unmounted(sorting->window, sample) &&
        duration_of(sorting, sample) < longest_timed_wait(sorting))
        return;
    /* The holder of a monitor would have been looked for. */
    if (!is_sure && !sorting->ledger->of_span && is_on(sorting->window, SAMPLE_BLAME) && !sorting->has[SAMPLE_BLAME] &&
        !sorting->has[SAMPLE_LOCK])
        book(sorting, ACCOUNT_WAITS, sample, wait_labels[WAIT_STALLED]);
    else
        book_lock(sorting, sample, true);
}

static enum wait_kind kind_of(enum thread_state state)
{
    if (state == THREAD_RUNNING)
        return WAIT_NONE;
    if (state == THREAD_NATIVE)
        return WAIT_NATIVE;
    return state == THREAD_SLEEPING ? WAIT_ASLEEP : WAIT_PARKED;
}

/* A framework's own threads park and sleep only for want of work, and `main` may wait for its input to end. */
static bool is_idle(const struct sorting *sorting, const struct window_sample *sample, unsigned traits)
{
    if (sorting->ledger->of_span || sample->link || (traits & IS_SERVING))
        return false;
    if (sample->state == THREAD_NATIVE)
        return (traits & IS_IDLE) || ((traits & IS_INPUT) && is_main(sorting, sample));
    return (traits & IS_IDLE) || !(traits & (IS_OWN | IS_POOL));
}

static void sort_wall(struct sorting *sorting, const struct window_sample *sample, unsigned traits)
{
    if (sample->state == THREAD_RUNNING) {
        sorting->booking->slice->running_ns += (double)sample->value;
    } else if (sample->state == THREAD_BLOCKED || (sample->state == THREAD_PARKED && (traits & IS_LOCK))) {
        if (!(traits & IS_IDLE))
            sort_lock_wait(sorting, sample);
    } else if (!is_idle(sorting, sample, traits)) {
        sorting->threads[sample->thread].any += traits & IS_OWN ? (double)sample->value : 0;
        book(sorting, ACCOUNT_WAITS, sample, wait_labels[kind_of(sample->state)]);
    }
}

/* Only later windows can tell whether `main` was starting a service, or is the program. */
static void follow_main(struct sorting *sorting, const struct window_sample *sample)
{
    const struct place *place = places_find(&sorting->booking->places, sample->stack);
    struct ledger_run *run = sorting->booking->run;
    const bool waits = sample->state != THREAD_RUNNING && sample->state != THREAD_BLOCKED;
    if (sample->time >= run->main_stay.end) {
        if (!waits || !run->main_waits || place->call != run->main_call)
            run->main_stay.start = sample->time;
        run->main_stay.end = window_sum(sample->time, sample->extent);
        run->main_call = place->call;
        run->main_waits = waits;
        run->main_is_starting = place->traits & IS_STARTING;
    }
    if (is_younger(sorting, sample, LONGEST_START_NS) && !(place->traits & IS_LOADING) &&
        (!(place->traits & IS_IDLE) || (place->traits & IS_STARTING)))
        book(sorting, ACCOUNT_START, sample, wait_labels[waits ? kind_of(sample->state) : WAIT_NONE]);
}

/* As the kernel has it, cut at its end or, from JDK 26 on, in its middle. */
static bool names_compiler(const char *thread)
{
    return strstr(thread, " CompilerThre") || strstr(thread, " Comp..");
}

static void sort_cpu(struct sorting *sorting, const struct window_sample *sample, unsigned traits)
{
    if (traits & IS_JAVA) {
        sorting->threads[sample->thread].cpu += (double)sample->value;
        sorting->threads[sample->thread].any += (double)sample->value;
        book(sorting, ACCOUNT_CODE, sample, "");
    } else if ((traits & IS_COMPILER) || names_compiler(names_thread(sorting->window, sample->thread))) {
        if (!is_younger(sorting, sample, WARM_UP_NS))
            book(sorting, ACCOUNT_COMPILER, &(struct window_sample){.value = sample->value}, "");
        else if (sorting->booking->slice->role == ROLE_PERIOD)
            sorting->ledger->warming_ns += (double)sample->value;
    }
}

/* A window that was cut keeps its snapshot, which may be of a later time. */
static void sort_snapshot(struct sorting *sorting, const struct window_sample *sample, unsigned traits)
{
    struct slice_of_time *slice = sorting->booking->slice;
    if (sample->time > sorting->window->end)
        return;
    int64_t *taken = sample->type == SAMPLE_LIVE ? &slice->live_at : &slice->native_at;
    *taken = sample->time > *taken ? sample->time : *taken;
    if (!(traits & IS_STARTING) || sample->type == SAMPLE_LIVE)
        book(sorting, sample->type == SAMPLE_LIVE ? ACCOUNT_LIVE : ACCOUNT_NATIVE, sample, class_of(sorting, sample));
}

static bool is_of_start(const struct sorting *sorting, const struct window_sample *sample, unsigned traits)
{
    return sample->time <= sorting->starting_until && (traits & (IS_STARTING | IS_LOADING));
}

static void sort_sample(struct sorting *sorting, const struct window_sample *sample)
{
    const unsigned traits = traits_of(sorting, sample);
    const bool is_wall = sample->type == SAMPLE_WALL;
    if (is_wall && sample->state == THREAD_RUNNING && is_unmounted(sorting->window, sample) &&
        sorting->booking->slice->role == ROLE_PERIOD)
        sorting->ledger->carrierless_ns += (double)sample->value;
    if (sample->thread > sorting->window->threads.count ||
        (is_wall && (!(traits & IS_JAVA) || sample->state == THREAD_UNKNOWN)))
        return;
    if (is_wall && is_main(sorting, sample))
        follow_main(sorting, sample);
    if ((traits & IS_SPAWNING) && (traits & IS_OWN) && !(traits & IS_STARTING))
        book(sorting, ACCOUNT_SPAWNERS, &(struct window_sample){.value = 1, .stack = sample->stack}, "");

    if (profile_is(sample->type, PROFILE_SNAPSHOT))
        sort_snapshot(sorting, sample, traits);
    else if (is_of_start(sorting, sample, traits))
        return;
    else if (is_wall && (traits & (IS_COLLECTING | IS_DUMPING)))
        book(sorting, ACCOUNT_ASKERS, sample, "");
    else if (is_wall)
        sort_wall(sorting, sample, traits);
    else if (sample->type == SAMPLE_CPU)
        sort_cpu(sorting, sample, traits);
    else if (sample->type == SAMPLE_ALLOC)
        book(sorting, ACCOUNT_ALLOCATION, sample, class_of(sorting, sample));
    else if (sample->type == SAMPLE_EXCEPTIONS)
        book(sorting, ACCOUNT_EXCEPTIONS, sample, class_of(sorting, sample));
    else if (sample->type == SAMPLE_BLAME && sample->thread)
        book(sorting, ACCOUNT_HOLDERS, sample, class_of(sorting, sample));
    else if (sample->type == SAMPLE_LOCK && (!(traits & IS_IDLE) || sorting->ledger->of_span))
        sort_lock(sorting, sample, traits);
}

static void survey(struct sorting *sorting)
{
    const struct window *window = sorting->window;
    double weights = 0;
    double sights = 0;
    for (size_t i = 0; i < window->samples.count; i++) {
        const struct window_sample *sample = &window->samples.items[i];
        sorting->has[sample->type] = true;
        if (sample->type != SAMPLE_WALL)
            continue;
        sorting->has_unmounted_monitor_waits |= sample->state == THREAD_BLOCKED && is_unmounted(window, sample);
        if (!sample->extent && !window_thread(window, sample->thread)->is_virtual) {
            weights += (double)sample->value;
            sights++;
        }
        int64_t end = window_sum(sample->time, window_sum(sample->extent, window->wall_period));
        if (end > sorting->starting_until && is_younger(sorting, sample, LONGEST_START_NS) &&
            (traits_of(sorting, sample) & IS_STARTING))
            sorting->starting_until = end;
    }
    sorting->visit = fmax((double)window->wall_period, sights > 0 ? weights / sights : 0);
    sorting->booking->slice->has_framework_start = sorting->starting_until != 0;
    sorting->booking->slice->is_starting |= sorting->starting_until != 0;
    for (enum sample_type type = 0; type < SAMPLE_TYPE_COUNT && sorting->booking->slice->role == ROLE_PERIOD; type++)
        sorting->ledger->has_type[type] |= sorting->has[type] || is_on(window, type);
    mark_pauses(sorting);
}

static size_t pool_name_length(const char *thread)
{
    size_t length = strcspn(thread, "0123456789");
    return length < POOL_NAME_MAX ? length : POOL_NAME_MAX;
}

const char *ledger_pool_of(const struct ledger *ledger, const char *thread)
{
    uint32_t id = intern_find(&ledger->names, thread, pool_name_length(thread));
    return id ? intern_key(&ledger->names, id) : NULL;
}

static void add_workers(const struct sorting *sorting)
{
    for (uint32_t thread = 0; thread <= sorting->window->threads.count; thread++) {
        const char *name = names_thread(sorting->window, thread);
        const struct thread_work *work = &sorting->threads[thread];
        uint32_t pool = work->any > 0 ? intern_add(&sorting->ledger->names, name, pool_name_length(name)) : 0;
        if (pool)
            ledger_book(sorting->booking, ACCOUNT_WORKERS, 0, 0,
                        (struct occurrence){.label = intern_key(&sorting->ledger->names, pool), .value = work->any});
        if (work->cpu >= WORKING_SHARE * sorting->length)
            sorting->booking->slice->working_ns += sorting->length;
    }
}

void ledger_add_samples(struct booking *booking)
{
    const struct window *window = booking->window;
    struct sorting sorting = {
        .booking = booking,
        .ledger = booking->ledger,
        .window = window,
        .length = (double)window->end - (double)window->start,
        .threads = calloc((size_t)window->threads.count + 1, sizeof(struct thread_work)),
    };
    if (sorting.threads) {
        survey(&sorting);
        for (size_t i = 0; i < window->samples.count; i++)
            sort_sample(&sorting, &window->samples.items[i]);
        add_workers(&sorting);
    }
    booking->ledger->failed |= !sorting.threads || sorting.label.failed;
    free(sorting.threads);
    buffer_release(&sorting.label);
}
