#include "lib/store/plan.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"

#define MINUTE (60 * (int64_t)NS_PER_S)
#define HOUR (60 * MINUTE)

/* Shares of the limit. The rest is room for a backlog, and for windows that come while a merge is under way. */
#define FULL 0.5
#define LEAST_HISTORY 0.25 /* is left to merged windows, however much cannot be merged */

#define LEAST_MEMORY (96.0 * 1024)
#define MEMORY_PER_BYTE 7.0 /* of its files */

enum {
    FILES_PER_JVM = 128, /* in a small store, windows get smaller before they get fewer than this */
    SPANS_PER_AGE = 7,   /* a merged window outstays retention.age by its length */
    SINGLE_HANDICAP = 16,
    SINGLE_FLOOR = 32 * 1024, /* a smaller .jfr.zst is mostly its description */

    /* While there is room, windows are merged only if they are this many spans old, and so small that all can stay. */
    CALM_AGE = 60,
    CALM_SIZE = 384 * 1024,
    CALM_MEMORY = 6 << 20,
};

static const int64_t spans[] = {MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 4 * HOUR, 12 * HOUR, 24 * HOUR};

struct planner {
    const struct census *census;
    struct planning *planning;
    const struct census_service *service;
    double memory;
    bool failed;
};

bool plan_may_press(uint64_t bytes, uint64_t limit)
{
    return (double)bytes > FULL * (double)limit;
}

static int compare_in_run(const void *a, const void *b)
{
    return store_name_compare_in_run(&((const struct census_item *)a)->name, &((const struct census_item *)b)->name);
}

static void doom_replaced(struct census_item *items, size_t count)
{
    const struct census_item *last = NULL;

    qsort(items, count, sizeof(*items), compare_in_run);
    for (struct census_item *item = items; item < items + count; item++) {
        item->doomed = last && store_name_replaces(&last->name, &item->name);
        if (!item->doomed && census_has(item, STORE_JFR))
            last = item;
    }
}

static bool is_free(const struct planner *planner, const struct census_item *item)
{
    return !item->jvm && !item->doomed && census_has(item, STORE_JFR) && !census_has(item, STORE_MARKER) &&
           !intern_find(planner->planning->refused, &item->name, sizeof(item->name));
}

/* Finds out whether the store is pressed, and how large a merged window may be. */
static void take_stock(struct planner *planner)
{
    const struct census *census = planner->census;
    const double limit = (double)planner->planning->limit;
    double fixed = 0;
    double bytes = 0;
    double recorded = 0;
    int64_t start = census->now;

    for (size_t i = 0; i < census->items.count; i++) {
        const struct census_item *item = &census->items.items[i];

        if (!is_free(planner, item)) {
            fixed += item->doomed ? 0 : (double)item->bytes;
            continue;
        }
        bytes += (double)item->bytes;
        recorded += (double)(item->name.end - item->name.start);
        start = MIN(start, item->name.start);
    }

    const double jvms = fmax(recorded / (double)(census->now - start + 1), 1);

    planner->planning->pressed = bytes > fmax(FULL * limit - fixed, LEAST_HISTORY * limit);
    planner->memory = fmin(fmax(limit / jvms / FILES_PER_JVM * MEMORY_PER_BYTE, LEAST_MEMORY), PLAN_MOST_MEMORY);
}

static void propose(struct planner *planner, struct merge_plan plan)
{
    struct merge_plan *slot = array_push(&planner->planning->plans);

    plan.service = planner->service;
    if (slot)
        *slot = plan;
    planner->failed |= !slot;
}

/*
 * Most urgent is what would still have most bytes for each second, times its age. Detail then falls evenly with age,
 * every JVM gets the same share, and the store finds its own level whatever its size.
 */
static double urgency_of(const struct planner *planner, const struct census_item *first, const struct census_item *last,
                         double bytes)
{
    const double age = fabs((double)planner->census->now - (double)last->name.end);

    return bytes * age / fmax((double)(last->name.end - first->name.start), NS_PER_S);
}

static void consider_group(struct planner *planner, const struct census_item *parts, size_t count, int64_t span)
{
    const struct census_item *last = &parts[count - 1];
    double bytes = 0;
    uint64_t jfr_size = 0;

    for (size_t i = 0; i < count; i++) {
        bytes += (double)parts[i].bytes;
        jfr_size += parts[i].jfr_size;
    }

    struct merge_plan plan = {.parts = parts, .count = count, .memory = (size_t)planner->memory};

    plan.urgency = urgency_of(planner, parts, last, fmin(bytes, planner->memory / MEMORY_PER_BYTE));
    if (planner->planning->pressed) {
        propose(planner, plan);
    } else if (planner->census->now - (parts->name.start / span + 1) * span >= CALM_AGE * span &&
               jfr_size <= CALM_SIZE) {
        plan.memory = CALM_MEMORY;
        propose(planner, plan);
    }
}

/* `count` windows that are free, and follow each other. */
static void consider_chain(struct planner *planner, const struct census_item *chain, size_t count)
{
    /* Each step costs a reading and a writing. A store with room for long stretches can leave the first one out. */
    const size_t least = planner->planning->pressed && planner->memory >= PLAN_MOST_MEMORY;

    for (size_t s = least; s < COUNT_OF(spans) && (s == least || spans[s] <= planner->planning->age / SPANS_PER_AGE);
         s++) {
        for (size_t first = 0, end = 0; first < count; first = end) {
            while (end < count && end - first < PLAN_MAX_PARTS &&
                   chain[end].name.start / spans[s] == chain[first].name.start / spans[s])
                end++;
            if (end - first > 1)
                consider_group(planner, chain + first, end - first, spans[s]);
        }
    }
}

/* What has no neighbours, such as a short run, can only be thinned. */
static void consider_single(struct planner *planner, const struct census_item *item)
{
    const double urgency = urgency_of(planner, item, item, (double)item->bytes) / SINGLE_HANDICAP;

    if (planner->planning->pressed && item->jfr_size > SINGLE_FLOOR)
        propose(planner, (struct merge_plan){.parts = item, .count = 1, .urgency = urgency});
}

static void consider_service(struct planner *planner)
{
    const struct census_item *items = planner->census->items.items;
    const size_t end = planner->service->end;
    size_t first = planner->service->first;

    for (size_t i = first; i < end; i++) {
        /* The last window before a gap or the run's end stays apart: it has the seconds that people ask about. */
        const bool goes_on = i + 1 < end && store_name_continues(&items[i].name, &items[i + 1].name);

        if (is_free(planner, &items[i]))
            consider_single(planner, &items[i]);
        if (!goes_on || !is_free(planner, &items[i])) {
            consider_chain(planner, items + first, i - first);
            first = i + 1;
        }
    }
}

static int most_urgent_first(const void *left, const void *right)
{
    const struct merge_plan *a = left;
    const struct merge_plan *b = right;

    return a->urgency != b->urgency ? COMPARE(b->urgency, a->urgency) : COMPARE(a->parts, b->parts);
}

int plan_merges(struct census *census, struct planning *planning)
{
    struct planner planner = {.census = census, .planning = planning};

    for (size_t s = 0; s < census->services.count; s++) {
        const struct census_service *service = &census->services.items[s];

        if (!service->jvm && service->end > service->first)
            doom_replaced(census->items.items + service->first, service->end - service->first);
    }
    take_stock(&planner);
    for (size_t s = 0; s < census->services.count; s++) {
        planner.service = &census->services.items[s];
        consider_service(&planner);
    }
    if (planning->plans.count)
        qsort(planning->plans.items, planning->plans.count, sizeof(*planning->plans.items), most_urgent_first);
    return planner.failed ? -ENOMEM : 0;
}
