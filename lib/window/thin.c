#include "lib/window/thin.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "lib/util/hash.h"

enum {
    LEAST_SLICES = 10,
    LEAST_SAMPLES = 32,    /* of one profile */
    LEAST_EVENTS = 8,      /* of one type */
    CPU_FAVOUR = 2,        /* CPU time keeps this many times as many samples as another profile */
    SAMPLES_PER_EVENT = 8, /* a profile keeps this many times as many samples as a type keeps events */
    SEARCH_STEPS = 24,
};

/* A sample that takes part in the draw. */
struct lot {
    uint32_t profile;
    uint32_t rank; /* of its stack */
    int64_t slice;
    struct window_sample *sample;
};

typedef ARRAY(struct lot) lots;

int64_t thinning_slice(int64_t length)
{
    static const int64_t seconds[] = {3600, 900, 300, 60, 15, 5};

    for (size_t i = 0; i < COUNT_OF(seconds); i++)
        if (length / LEAST_SLICES >= seconds[i] * (int64_t)NS_PER_S)
            return seconds[i] * (int64_t)NS_PER_S;
    return NS_PER_S;
}

double thinning_draw(struct thinning *thinning)
{
    thinning->seed++;
    return (double)(hash64(&thinning->seed, sizeof(thinning->seed), 0) >> 11) * 0x1p-53;
}

int64_t thinning_slice_of(const struct thinning *thinning, const struct window *window, int64_t time)
{
    return (time > window->start ? time : window->start) / thinning->slice;
}

void thinning_release(struct thinning *thinning)
{
    free(thinning->weights.items);
    intern_release(&thinning->profiles);
}

/* Return: its number in `weights`, from 1; 0 when out of memory. */
static uint32_t profile_of(struct thinning *thinning, const struct window *window, const struct window_sample *sample)
{
    const char *name =
        sample->type == SAMPLE_PROBE ? window_string(window, sample->subject) : profile_types[sample->type].name;
    const uint32_t number = intern_add(&thinning->profiles, name, strlen(name));

    return number <= thinning->weights.count || array_push(&thinning->weights) ? number : 0;
}

/* The weight with which about `wanted` of a profile's samples stay: the heavier ones, and a draw of the others. */
static int64_t weight_for(const struct window *window, const uint32_t *profiles, uint32_t profile, double wanted)
{
    double weight = INFINITY;

    for (int step = 0; step < SEARCH_STEPS; step++) {
        double light = 0;
        double heavy = 0;

        for (size_t i = 0; i < window->samples.count; i++) {
            const double value = profiles[i] == profile ? (double)window->samples.items[i].value : 0;

            light += value <= weight ? value : 0;
            heavy += value > weight;
        }

        const double next = light / fmax(wanted - heavy, 1);

        if (next > 0.99 * weight || next < 1)
            break;
        weight = next;
    }
    return weight < 0x1p62 ? (int64_t)weight : 0;
}

/* The samples of one profile, or the events of one type. */
struct claim {
    double count;
    double favour;
};

static double kept_at(const struct claim *claims, size_t count, double level)
{
    double kept = 0;

    for (size_t i = 0; i < count; i++)
        kept += fmin(claims[i].count, claims[i].favour * level);
    return kept;
}

/* The most samples that a profile may keep, if `share` of everything is to stay. */
static double level_for(const struct claim *claims, size_t count, double share)
{
    double low = 0;
    double high = 0;

    for (size_t i = 0; i < count; i++)
        high += claims[i].count;

    const double wanted = high * share;

    high *= SAMPLES_PER_EVENT;
    for (int step = 0; step < SEARCH_STEPS; step++) {
        const double middle = (low + high) / 2;

        *(kept_at(claims, count, middle) > wanted ? &high : &low) = middle;
    }
    return fmax(low, LEAST_SAMPLES);
}

int thinning_tighten(struct thinning *thinning, const struct window *window, double share)
{
    uint32_t *profiles = calloc(window->samples.count + 1, sizeof(*profiles));
    bool failed = !profiles;

    for (size_t i = 0; i < window->samples.count && !failed; i++)
        failed = !(profiles[i] = profile_of(thinning, window, &window->samples.items[i]));

    const size_t count = thinning->weights.count + EVENT_MAX_ID + 1;
    struct claim *claims = failed ? NULL : calloc(count, sizeof(*claims));

    if (!claims) {
        free(profiles);
        return -ENOMEM;
    }
    for (size_t i = 0; i < window->samples.count; i++) {
        claims[profiles[i] - 1].count++;
        claims[profiles[i] - 1].favour = window->samples.items[i].type == SAMPLE_CPU ? CPU_FAVOUR : 1;
    }
    for (size_t i = 0; i < window->events.count; i++) {
        struct claim *claim = &claims[thinning->weights.count + window->events.items[i].type->id];

        *claim = (struct claim){claim->count + 1, 1.0 / SAMPLES_PER_EVENT};
    }

    const double level = level_for(claims, count, share);

    for (uint32_t i = 0; i < thinning->weights.count; i++) {
        const double wanted = claims[i].favour * level;
        const int64_t weight = claims[i].count > wanted ? weight_for(window, profiles, i + 1, wanted) : 0;

        if (weight > thinning->weights.items[i])
            thinning->weights.items[i] = weight;
    }
    thinning->events = (size_t)fmax(level / SAMPLES_PER_EVENT, LEAST_EVENTS);
    free(claims);
    free(profiles);
    return 0;
}

struct ranking {
    const struct window *window;
    uint32_t *methods; /* by frame */
};

static int compare_from_root(const void *left, const void *right, void *context)
{
    const struct ranking *ranking = context;
    const struct window_stack a = window_stack(ranking->window, *(const uint32_t *)left);
    const struct window_stack b = window_stack(ranking->window, *(const uint32_t *)right);

    for (size_t i = a.depth, j = b.depth; i > 0 && j > 0; i--, j--) {
        const uint32_t first = ranking->methods[a.frames[i - 1]];
        const uint32_t second = ranking->methods[b.frames[j - 1]];

        if (first != second)
            return COMPARE(first, second);
    }
    return COMPARE(a.depth, b.depth);
}

/* Puts stacks with the same callers side by side. Each box of a flame graph is then right to within one sample. */
static bool rank_stacks(const struct window *window, lots *all)
{
    struct ranking ranking = {window, calloc((size_t)window->frames.count + 1, sizeof(uint32_t))};
    uint32_t *ranks = calloc((size_t)window->stacks.count + 1, sizeof(*ranks));
    uint32_t *order = calloc((size_t)window->stacks.count + 1, sizeof(*order));
    const bool has_room = ranking.methods && ranks && order;
    uint32_t count = 0;

    if (has_room) {
        for (uint32_t id = 1; id <= window->frames.count; id++)
            ranking.methods[id] = window_frame(window, id)->method;
        for (size_t i = 0; i < all->count; i++)
            if (!ranks[all->items[i].sample->stack]++)
                order[count++] = all->items[i].sample->stack;
        qsort_r(order, count, sizeof(*order), compare_from_root, &ranking);
        for (uint32_t i = 0; i < count; i++)
            ranks[order[i]] = i;
        for (size_t i = 0; i < all->count; i++)
            all->items[i].rank = ranks[all->items[i].sample->stack];
    }
    free(ranking.methods);
    free(ranks);
    free(order);
    return has_room;
}

static int compare_lots(const void *left, const void *right)
{
    const struct lot *a = left;
    const struct lot *b = right;

    if (a->profile != b->profile)
        return COMPARE(a->profile, b->profile);
    if (a->slice != b->slice)
        return COMPARE(a->slice, b->slice);
    if (a->rank != b->rank)
        return COMPARE(a->rank, b->rank);
    if (a->sample->subject != b->sample->subject)
        return COMPARE(a->sample->subject, b->sample->subject);
    if (a->sample->thread != b->sample->thread)
        return COMPARE(a->sample->thread, b->sample->thread);
    return COMPARE(a->sample, b->sample);
}

static bool add_lot(lots *all, const struct thinning *thinning, const struct window *window,
                    struct window_sample *sample, uint32_t profile)
{
    struct lot *lot = array_push(all);
    const bool is_timeless = profile_is(sample->type, PROFILE_SNAPSHOT);

    if (lot)
        *lot = (struct lot){profile, 0, is_timeless ? 0 : thinning_slice_of(thinning, window, sample->time), sample};
    return lot;
}

static int sort_lots(const struct window *window, lots *all)
{
    if (!all->count)
        return 0;
    if (!rank_stacks(window, all))
        return -ENOMEM;
    qsort(all->items, all->count, sizeof(*all->items), compare_lots);
    return 0;
}

/* Lays the values end to end, and gives an equal share of their sum to the samples under evenly spaced points. */
static void draw(struct thinning *thinning, const struct lot *first, const struct lot *end, int64_t weight)
{
    int64_t sum = 0;

    for (const struct lot *lot = first; lot < end; lot++)
        sum = window_sum(sum, lot->sample->value);
    if (sum == INT64_MAX)
        return;

    const int64_t points = sum / weight + (sum < weight || sum % weight > weight / 2);
    __int128 reached = (int64_t)(thinning_draw(thinning) * (double)(sum - 1));
    int64_t given = 0;

    for (const struct lot *lot = first; lot < end; lot++) {
        struct window_sample *sample = lot->sample;

        reached += (__int128)sample->value * points;

        const int64_t owed = (int64_t)(reached / sum * sum / points);
        const double count = (double)sample->count * (double)(owed - given) / (double)sample->value;

        /* That of a wall sample tells how long its waits were, which a new weight does not change. */
        if (sample->type != SAMPLE_WALL || owed == given)
            sample->count = count > 0 ? (int64_t)fmin(count + thinning_draw(thinning), 0x1p62) : 0;
        sample->value = owed - given;
        given = owed;
    }
}

static void remove_empty(struct window *window)
{
    size_t kept = 0;

    for (size_t i = 0; i < window->samples.count; i++)
        if (window->samples.items[i].value || window->samples.items[i].count)
            window->samples.items[kept++] = window->samples.items[i];
    if (kept < window->samples.count)
        window_count(window, COUNTER_THINNED, (int64_t)(window->samples.count - kept));
    window->samples.count = kept;
}

int thin_samples(struct thinning *thinning, struct window *window)
{
    lots all = {0};
    int error = 0;

    for (size_t i = 0; i < window->samples.count && thinning->weights.count && !error; i++) {
        struct window_sample *sample = &window->samples.items[i];
        const uint32_t profile = profile_of(thinning, window, sample);

        if (!profile || (sample->value > 0 && sample->value < thinning->weights.items[profile - 1] &&
                         !add_lot(&all, thinning, window, sample, profile)))
            error = -ENOMEM;
    }
    if (!error)
        error = sort_lots(window, &all);
    for (size_t first = 0, end = 0; first < all.count && !error; first = end) {
        const struct lot *lot = &all.items[first];

        while (end < all.count && all.items[end].profile == lot->profile && all.items[end].slice == lot->slice)
            end++;
        draw(thinning, lot, all.items + end, thinning->weights.items[lot->profile - 1]);
    }
    free(all.items);
    remove_empty(window);
    return error;
}

int thin_to_cpu_period(struct thinning *thinning, struct window *window)
{
    const int64_t period = window->cpu_period;
    int64_t carry = (int64_t)(thinning_draw(thinning) * (double)period);
    lots all = {0};
    int error = 0;

    for (size_t i = 0; i < window->samples.count && !error; i++)
        if (window->samples.items[i].type == SAMPLE_CPU &&
            !add_lot(&all, thinning, window, &window->samples.items[i], 0))
            error = -ENOMEM;
    if (!error)
        error = sort_lots(window, &all);
    for (size_t i = 0; i < all.count && !error; i++) {
        const int64_t owed = window_sum(all.items[i].sample->value, carry);

        carry = owed % period;
        all.items[i].sample->value = owed - carry;
    }
    free(all.items);
    remove_empty(window);
    return error;
}
