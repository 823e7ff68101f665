/* Leaks of heap, native memory and threads, and running out of memory. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "lib/analysis/cause.h"
#include "lib/analysis/label.h"

#define MEBIBYTE 0x1p20
#define LEAST_HEAP (4 * MEBIBYTE)
#define LEAST_HEAP_PART 0.01
#define LEAST_SAMPLES 6
#define LEAST_NATIVE (16 * MEBIBYTE)
#define LEAST_THREADS 40
#define LEAST_SECONDS 5
#define WARM_UP_SECONDS 300 /* in which caches fill */
#define WARM_UP_FACTOR 5
#define HOLDER_PART 0.2 /* of the live heap */
#define LEAK_WEIGHT 0.05
#define SOON_SECONDS 600

struct point {
    int64_t time;
    double value;
};

struct rise {
    int64_t since, until, absent_until;
    double amount, rate; /* the rate is for each second */
    double held;
};

struct leak {
    const struct site *site; /* the method's largest */
    uint32_t run;
    struct rise rise;
};

typedef ARRAY(struct point) points;

static double seconds_between(int64_t start, int64_t end)
{
    return ((double)end - (double)start) / 1e9;
}

/* Of `count` points; between two of them, on the line that joins them. */
static double value_at(const struct point *list, size_t count, double time)
{
    size_t i = 1;
    while (i + 1 < count && (double)list[i].time < time)
        i++;
    double part = (time - (double)list[i - 1].time) / fmax(1, (double)list[i].time - (double)list[i - 1].time);
    return list[i - 1].value + fmin(1, fmax(0, part)) * (list[i].value - list[i - 1].value);
}

/* A leak rises in every part of its time, up to the end. A cache levels off, and garbage was as high before. */
static bool find_rise(const points *all, struct rise *rise)
{
    if (all->count < LEAK_SNAPSHOTS)
        return false;
    const struct point *last = &all->items[all->count - 1];
    double least = last->value;
    for (size_t i = 0; i < all->count; i++)
        least = fmin(least, all->items[i].value);
    const struct point *first = last;
    while (first > all->items && first->value > least + (last->value - least) / 20)
        first--;
    while (first > all->items &&
           first[-1].value < first->value - (last->value - least) / 5 / (double)(last - first + 1))
        first--;
    const size_t count = (size_t)(last - first) + 1;
    const double amount = last->value - first->value;
    const double length = (double)last->time - (double)first->time;
    if (count < LEAK_SNAPSHOTS || amount <= 0 || length < LEAST_SECONDS * 1e9)
        return false;
    for (const struct point *point = all->items; point < last; point++) {
        if (point->value > (point < first ? first->value + amount * 2 / 3 : last->value + amount / 5))
            return false;
    }
    static const double edges[] = {0, 1.0 / 3, 2.0 / 3, 0.85, 1};
    for (size_t i = 1; i < COUNT_OF(edges); i++) {
        double growth = value_at(first, count, (double)first->time + edges[i] * length) -
                        value_at(first, count, (double)first->time + edges[i - 1] * length);
        if (growth < (edges[i] - edges[i - 1]) * amount / 4)
            return false;
    }
    /* It began somewhere in the first step, so the others give the rate. */
    const double rate = (last->value - first[1].value) / fmax(1e-3, seconds_between(first[1].time, last->time));
    const double lead = fmin(seconds_between(first->time, first[1].time), (first[1].value - first->value) / rate);
    if (rate <= 0)
        return false;
    const int64_t since = first[1].time - (int64_t)(fmax(0, lead) * 1e9);
    *rise = (struct rise){since, last->time, first > all->items ? first->time : 0, amount, rate, last->value};
    return true;
}

static void add_point(struct scene *scene, points *list, int64_t time, double value)
{
    if (!time || (list->count && time <= list->items[list->count - 1].time))
        return;
    struct point *point = array_push(list);
    scene->trends.failed |= !point;
    if (point)
        *point = (struct point){time, value};
}

/* The series of the trends, at one JVM's snapshots. The live heap changes only with a collection. */
static void list_snapshots(struct scene *scene, enum account account, uint32_t run, points *list)
{
    const struct ledger *ledger = scene->ledger;
    bool has_collection = false;
    list->count = 0;
    for (size_t i = 0; i < ledger->slices.count; i++) {
        const struct slice_of_time *slice = &ledger->slices.items[i];
        if (slice->run != run || slice->time.start >= ledger->sides[ROLE_PERIOD].time.end)
            continue;
        const double value = scene->trends.values[i];
        const bool is_stale =
            list->count && value == list->items[list->count - 1].value && value != list->items[0].value;
        has_collection |= slice->longest[ACCOUNT_GC] > 0;
        if (account == ACCOUNT_NATIVE || has_collection || !is_stale)
            add_point(scene, list, account == ACCOUNT_LIVE ? slice->live_at : slice->native_at, value);
        has_collection &= !slice->live_at;
    }
}

static double value_in(const struct ledger *ledger, enum account account, const struct site *site, size_t slice)
{
    FOR_EACH_ENTRY(entry, &ledger->accounts[account], site) {
        if (entry->slice == slice)
            return entry->value;
    }
    return 0;
}

/* The slice with that JVM's last snapshot up to the period's end, or SIZE_MAX. */
static size_t last_snapshot(const struct ledger *ledger, enum account account, uint32_t run)
{
    for (size_t i = ledger->slices.count; i-- > 0;) {
        const struct slice_of_time *slice = &ledger->slices.items[i];
        if (slice->run == run && slice->time.start < ledger->sides[ROLE_PERIOD].time.end &&
            (account == ACCOUNT_LIVE ? slice->live_at : slice->native_at))
            return i;
    }
    return SIZE_MAX;
}

static bool is_in_period(const struct ledger *ledger, uint32_t run)
{
    for (size_t i = 0; i < ledger->slices.count; i++) {
        if (ledger->slices.items[i].run == run && ledger->slices.items[i].role == ROLE_PERIOD)
            return true;
    }
    return false;
}

/* A leak must be several samples large, and they weigh more when much is allocated. */
static double least_leak(const struct ledger *ledger, enum account account, uint32_t run)
{
    const struct sites *allocation = &ledger->accounts[ACCOUNT_ALLOCATION];
    double values = 1;
    double squares = 0;
    for (size_t i = 0; i < allocation->entries.count; i++) {
        values += allocation->entries.items[i].value;
        squares += allocation->entries.items[i].squares;
    }
    const double of_limit = LEAST_HEAP_PART * ledger->runs.items[run].heap_limit;
    return account == ACCOUNT_NATIVE ? LEAST_NATIVE
                                     : fmax(fmax(LEAST_HEAP, of_limit), LEAST_SAMPLES * squares / values);
}

static bool is_warming_up(const struct ledger *ledger, uint32_t run, const struct rise *rise)
{
    return !rise->absent_until && seconds_between(ledger->runs.items[run].started, rise->until) < WARM_UP_SECONDS;
}

static void find_leak_of_run(struct scene *scene, enum account account, uint32_t run, struct leak *best)
{
    const struct ledger *ledger = scene->ledger;
    const size_t last = last_snapshot(ledger, account, run);
    const double least = least_leak(ledger, account, run);
    points list = {0};
    FOR_EACH_SITE(site, &ledger->accounts[account]) {
        const double own = last == SIZE_MAX ? 0 : value_in(ledger, account, site, last);
        const char *method = place_method(&site->place);
        if (own < least / 4)
            continue;
        trends_clear(&scene->trends);
        FOR_EACH_SITE(other, &ledger->accounts[account]) {
            if (place_method(&other->place) == method)
                trends_add(&scene->trends, account, other);
        }
        list_snapshots(scene, account, run, &list);
        struct rise rise;
        /* The JVM's own tables grow with the heap and the code, and then stay. */
        const double needed = site->place.traits & IS_JAVA ? least : 8 * least;
        if (!find_rise(&list, &rise) || rise.amount < needed * (is_warming_up(ledger, run, &rise) ? WARM_UP_FACTOR : 1))
            continue;
        const bool is_same = best->site && best->run == run && place_method(&best->site->place) == method;
        if (is_same ? own > value_in(ledger, account, best->site, last) : rise.rate > best->rise.rate)
            *best = (struct leak){site, run, rise};
    }
    free(list.items);
}

static void describe_rise(struct cause *cause, const struct rise *rise, double room)
{
    cause->since = rise->since;
    cause->absent_until = rise->absent_until;
    cause->when.start = rise->since > cause->when.start ? rise->since : cause->when.start;
    cause->growth = rise->rate;
    cause->seconds_left = isnan(room) ? NAN : fmax(0, room) / rise->rate;
    cause->weight = LEAK_WEIGHT * (cause->seconds_left < SOON_SECONDS ? 10 : 1);
}

static double last_heap_after_gc(const struct ledger *ledger, uint32_t run)
{
    for (size_t i = ledger->slices.count; i-- > 0;) {
        const struct slice_of_time *slice = &ledger->slices.items[i];
        if (slice->run == run && slice->role == ROLE_PERIOD && slice->heap_after_gc > 0)
            return slice->heap_after_gc;
    }
    return 0;
}

static bool find_leak(struct scene *scene, struct cause *cause, enum account account)
{
    const struct ledger *ledger = scene->ledger;
    struct leak leak = {0};
    for (uint32_t run = 0; run < ledger->runs.count; run++) {
        if (is_in_period(ledger, run))
            find_leak_of_run(scene, account, run, &leak);
    }
    if (!leak.site)
        return false;
    const struct ledger_run *run = &ledger->runs.items[leak.run];
    const double limit = account == ACCOUNT_LIVE ? run->heap_limit : run->memory_limit;
    const double used = account == ACCOUNT_LIVE ? last_heap_after_gc(ledger, leak.run) : run->memory_used;
    describe_rise(cause, &leak.rise, limit > 0 ? limit - fmax(used, leak.rise.held) : NAN);
    buffer_append_text(&cause->summary, "what ");
    cause_blame(cause, leak.site, NULL);
    buffer_printf(&cause->summary, " allocated grows by %s a minute",
                  label_amount(UNIT_BYTES, 60 * leak.rise.rate).text);
    if (limit > 0)
        buffer_printf(&cause->summary, "; the %s limit of %s is %s away",
                      account == ACCOUNT_LIVE ? "heap's" : "cgroup's", label_amount(UNIT_BYTES, limit).text,
                      label_duration(fmax(1, round(cause->seconds_left)) * 1e9).text);
    else
        buffer_append_text(&cause->summary, "; no limit is known");
    struct buffer *text = cause_add_evidence(scene, cause, leak.site);
    buffer_printf(text, "%s is held, of which %s came in %s", label_amount(UNIT_BYTES, leak.rise.held).text,
                  label_amount(UNIT_BYTES, leak.rise.amount).text,
                  label_duration((double)leak.rise.until - (double)leak.rise.since).text);
    if (*leak.site->label)
        buffer_printf(text, ", most as %s", leak.site->label);
    return true;
}

bool find_heap_leak(struct scene *scene, struct cause *cause)
{
    return find_leak(scene, cause, ACCOUNT_LIVE);
}

bool find_native_leak(struct scene *scene, struct cause *cause)
{
    return find_leak(scene, cause, ACCOUNT_NATIVE);
}

/* Few samples fall into the start of a thread, so all since the rise began count. */
static const struct site *find_spawner(const struct ledger *ledger, uint32_t run, const struct rise *rise)
{
    const struct site *best = NULL;
    double most = 0;
    FOR_EACH_SITE(site, &ledger->accounts[ACCOUNT_SPAWNERS]) {
        double growth = 0;
        FOR_EACH_ENTRY(entry, &ledger->accounts[ACCOUNT_SPAWNERS], site) {
            const struct slice_of_time *slice = &ledger->slices.items[entry->slice];
            if (slice->run == run && slice->time.end > rise->since)
                growth += entry->value;
            else if (slice->run == run)
                growth /= 2;
        }
        best = growth > most ? site : best;
        most = fmax(most, growth);
    }
    return best;
}

bool find_thread_leak(struct scene *scene, struct cause *cause)
{
    const struct ledger *ledger = scene->ledger;
    points list = {0};
    struct leak leak = {0};
    for (uint32_t run = 0; run < ledger->runs.count; run++) {
        list.count = 0;
        for (const struct slice_of_time *slice = ledger->slices.items; slice <= scene_last_slice(scene); slice++) {
            if (slice->run == run && slice->threads > 0)
                add_point(scene, &list, slice->time.end, slice->threads);
        }
        struct rise rise;
        if (is_in_period(ledger, run) && find_rise(&list, &rise) && rise.amount >= LEAST_THREADS &&
            rise.rate > leak.rise.rate)
            leak = (struct leak){find_spawner(ledger, run, &rise), run, rise};
    }
    free(list.items);
    /* A server's pool grows by itself, up to a few hundred. */
    if (!leak.site && leak.rise.amount < 10 * LEAST_THREADS)
        return false;
    describe_rise(cause, &leak.rise, NAN);
    buffer_printf(&cause->summary, "there are %.0f threads, and %.0f more each minute", leak.rise.held,
                  60 * leak.rise.rate);
    if (leak.site) {
        buffer_append_text(&cause->summary, "; they are started by ");
        cause_blame(cause, leak.site, NULL);
        buffer_append_text(cause_add_evidence(scene, cause, leak.site), "Threads were seen to be started here");
    }
    return true;
}

static const struct site *add_holders(struct scene *scene, struct cause *cause, enum account account, double least)
{
    const struct ledger *ledger = scene->ledger;
    const size_t last = last_snapshot(ledger, account, scene_last_slice(scene)->run);
    const struct site *best = NULL;
    double most = 0;
    double all = 0;
    FOR_EACH_SITE(site, &ledger->accounts[account]) {
        const double value = last == SIZE_MAX ? 0 : value_in(ledger, account, site, last);
        best = value > most ? site : best;
        most = fmax(most, value);
        all += value;
    }
    if (!best || most < HOLDER_PART * all || all < least)
        return NULL;
    buffer_printf(cause_add_evidence(scene, cause, best), "%s of the %s that %s came from here%s%s",
                  label_amount(UNIT_BYTES, most).text, label_amount(UNIT_BYTES, all).text,
                  account == ACCOUNT_LIVE ? "survived collections" : "malloc gave out", *best->label ? ", as " : "",
                  best->label);
    return best;
}

const struct site *cause_add_heap_holders(struct scene *scene, struct cause *cause)
{
    return add_holders(scene, cause, ACCOUNT_LIVE,
                       scene->ledger->runs.items[scene_last_slice(scene)->run].heap_limit / 3);
}

/* The thread that gets the error is seldom the one that filled the memory. */
bool find_lack_of_memory(struct scene *scene, struct cause *cause)
{
    const struct sites *errors = &scene->ledger->accounts[ACCOUNT_OUT_OF_MEMORY];
    const struct site *error = NULL;
    FOR_EACH_SITE(site, errors)
        error = site->value > (error ? error->value : 0) ? site : error;
    if (!error)
        return false;
    const struct trend trend = trend_of(&scene->trends, ACCOUNT_OUT_OF_MEMORY, NULL);
    cause_date(cause, &trend);
    buffer_printf(&cause->summary, "%.0f OutOfMemoryError%s of the kind %s", errors->value,
                  errors->value > 1 ? "s" : "", error->label);
    const struct site *holder = NULL;
    if (strcmp(error->label, "heap") == 0) {
        holder = cause_add_heap_holders(scene, cause);
    } else if (strcmp(error->label, "direct_buffers") == 0 || strcmp(error->label, "native") == 0) {
        holder = add_holders(scene, cause, ACCOUNT_NATIVE, LEAST_NATIVE);
        cause->type = "native";
    }
    buffer_append_text(&cause->summary, holder ? "; most of the memory is held by what was allocated in " : ", as in ");
    cause_blame(cause, holder ? holder : error, NULL);
    cause_add_sites(scene, cause, (struct site_choice){ACCOUNT_OUT_OF_MEMORY, NULL, NULL, holder ? 1 : SITES_SHOWN});
    if (holder)
        cause->evidence[1].is_effect = true;
    return true;
}
