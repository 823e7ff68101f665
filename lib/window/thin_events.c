/* The part of thin.h that is about events. It follows the rows of schema/event_types.c, and knows no type by name. */
#include "lib/window/thin.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/util/text.h"
#include "lib/window/fields.h"

enum {
    RARE_QUOTA = 256,
    LONGEST_PARTS = 4,    /* this part of a type's quota is for its longest events */
    GROUPS_PER_QUOTA = 2, /* with more groups than this, events are told apart less finely */
    COUNTED_FAVOUR = 8,   /* a counted type may have this many times as many groups: people ask for each one's sum */
    EVENTS_PER_LINK = 4,  /* that one sample keeps of its trace, which may enter the JVM any number of times */
    REMOVED = -1,         /* as `others` */
};

/* What tells a type's events apart. */
enum grain {
    BY_KIND_AND_SLICE,
    BY_KIND,
    BY_SLICE, /* for a counted type, by its text alone */
};

struct ticket {
    int64_t slice;
    uint64_t origin; /* the thread and stack of a rare event */
    uint32_t text;
    struct window_event *event;
    int64_t *count; /* its field, if the type is counted */
};

/* The traces that samples are linked to. */
struct traces {
    struct intern ids;
    size_t *events; /* by id: how many more may stay for its sake */
};

static int64_t *count_field(struct window *window, const struct window_event *event)
{
    const struct event_field *fields[EVENT_MAX_VALUES];
    const size_t count = event->type->flags & EVENT_IS_COUNTED ? event_type_flatten(event->type, fields) : 0;

    for (size_t i = 0; i < count; i++)
        if (strcmp(fields[i]->name, "count") == 0)
            return &window->values.items[event->first_value + i].number;
    return NULL;
}

static int64_t weight_of(const struct ticket *ticket)
{
    if (ticket->count)
        return *ticket->count > 0 ? *ticket->count : 0;
    return window_event_count(ticket->event);
}

static void set_weight(const struct ticket *ticket, int64_t weight)
{
    if (weight && ticket->count)
        *ticket->count = weight;
    else
        ticket->event->others = weight ? weight - 1 : REMOVED;
}

static bool find_traces(const struct window *window, struct traces *traces)
{
    traces->events = calloc((size_t)window->links.count + 1, sizeof(*traces->events));
    for (size_t i = 0; i < window->samples.count && traces->events; i++) {
        const struct window_link *link = window_link(window, window->samples.items[i].link);

        if (window->samples.items[i].link)
            traces->events[intern_add(&traces->ids, link->trace_id, sizeof(link->trace_id))] += EVENTS_PER_LINK;
    }
    return traces->events && !traces->ids.failed;
}

/* A sample finds its request by the trace, so that request stays as it is. */
static bool claim_for_sample(struct traces *traces, const struct window *window, const struct window_event *event)
{
    struct window_link link;

    if (!traces->ids.count ||
        !text_parse_hex(window_event_text(window, event, "traceId"), link.trace_id, sizeof(link.trace_id)))
        return false;

    size_t *left = &traces->events[intern_find(&traces->ids, link.trace_id, sizeof(link.trace_id))];

    if (!*left)
        return false;
    --*left;
    return true;
}

static uint32_t first_text(const struct window *window, const struct window_event *event)
{
    const struct event_field *fields[EVENT_MAX_VALUES];
    const size_t count = event_type_flatten(event->type, fields);

    for (size_t i = 0; i < count; i++)
        if (fields[i]->kind == FIELD_STRING || fields[i]->kind == FIELD_POOLED)
            return (uint32_t)window->values.items[event->first_value + i].number;
    return 0;
}

static int compare_groups(const struct ticket *a, const struct ticket *b)
{
    if (a->text != b->text)
        return COMPARE(a->text, b->text);
    return a->origin != b->origin ? COMPARE(a->origin, b->origin) : COMPARE(a->slice, b->slice);
}

/* By type, then the shorter and the earlier first. */
static int compare_events(const void *left, const void *right)
{
    const struct window_event *a = ((const struct ticket *)left)->event;
    const struct window_event *b = ((const struct ticket *)right)->event;

    if (a->type != b->type)
        return COMPARE(a->type->id, b->type->id);
    if (a->duration != b->duration)
        return COMPARE(a->duration, b->duration);
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a, b);
}

static int compare_tickets(const void *left, const void *right)
{
    const int order = compare_groups(left, right);

    return order ? order : compare_events(left, right);
}

/* Return: the number of groups. */
static size_t sort_into_groups(const struct thinning *thinning, const struct window *window, struct ticket *tickets,
                               size_t count, enum grain grain)
{
    size_t groups = 1;

    for (size_t i = 0; i < count; i++) {
        const struct window_event *event = tickets[i].event;
        const bool by_origin = grain != BY_SLICE && (event->type->flags & EVENT_IS_RARE);
        const bool by_text = grain != BY_SLICE || tickets[i].count;

        tickets[i].slice = by_text && grain != BY_KIND_AND_SLICE ? 0 : thinning_slice_of(thinning, window, event->time);
        tickets[i].text = by_text ? first_text(window, event) : 0;
        tickets[i].origin = by_origin ? (uint64_t)event->thread << 32 | event->stack : 0;
    }
    qsort(tickets, count, sizeof(*tickets), compare_tickets);
    for (size_t i = 1; i < count; i++)
        groups += compare_groups(&tickets[i - 1], &tickets[i]) != 0;
    return groups;
}

static int64_t count_all(const struct ticket *first, const struct ticket *end)
{
    int64_t sum = 0;

    for (const struct ticket *ticket = first; ticket < end; ticket++)
        sum = window_sum(sum, weight_of(ticket));
    return sum;
}

/* As for samples. The events are in order of duration, so the survivors show how durations are spread. */
static void draw(struct thinning *thinning, const struct ticket *first, const struct ticket *end, double share)
{
    const int64_t sum = count_all(first, end);
    const int64_t points = 1 + (int64_t)((double)sum * share);
    __int128 reached = (int64_t)(thinning_draw(thinning) * (double)(sum - 1));
    int64_t given = 0;

    if (sum == INT64_MAX || points >= end - first)
        return;
    for (const struct ticket *ticket = first; ticket < end; ticket++) {
        reached += (__int128)weight_of(ticket) * points;

        const int64_t owed = sum ? (int64_t)(reached / sum * sum / points) : 0;

        set_weight(ticket, owed - given);
        given = owed;
    }
}

static void thin_type(struct thinning *thinning, const struct window *window, struct ticket *tickets, size_t count)
{
    const bool is_rare = tickets->event->type->flags & EVENT_IS_RARE;
    const size_t quota = is_rare && thinning->events < RARE_QUOTA ? RARE_QUOTA : thinning->events;
    const size_t most_groups = quota * GROUPS_PER_QUOTA * (tickets->count && !is_rare ? COUNTED_FAVOUR : 1);
    enum grain grain = BY_KIND_AND_SLICE;

    if (count <= quota)
        return;
    if (tickets[count - 1].event->duration)
        count -= quota / LONGEST_PARTS;
    while (sort_into_groups(thinning, window, tickets, count, grain) > most_groups && grain < BY_SLICE)
        grain++;

    const double share = (double)quota / 2 / ((double)count_all(tickets, tickets + count) + 1);

    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && compare_groups(&tickets[first], &tickets[end]) == 0)
            end++;
        draw(thinning, tickets + first, tickets + end - 1, share);
    }
}

int thin_events(struct thinning *thinning, struct window *window)
{
    if (!thinning->events)
        return 0;

    struct ticket *tickets = calloc(window->events.count + 1, sizeof(*tickets));
    struct traces traces = {0};
    const bool has_room = tickets && find_traces(window, &traces);
    size_t count = 0;

    for (size_t i = 0; i < window->events.count && has_room; i++) {
        struct window_event *event = &window->events.items[i];

        if (!window_event_describes_jvm(event) && !claim_for_sample(&traces, window, event))
            tickets[count++] = (struct ticket){.event = event, .count = count_field(window, event)};
    }
    intern_release(&traces.ids);
    free(traces.events);
    if (!has_room) {
        free(tickets);
        return -ENOMEM;
    }
    qsort(tickets, count, sizeof(*tickets), compare_events);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && tickets[end].event->type == tickets[first].event->type)
            end++;
        thin_type(thinning, window, tickets + first, end - first);
    }
    free(tickets);

    size_t kept = 0;

    for (size_t i = 0; i < window->events.count; i++)
        if (window->events.items[i].others != REMOVED)
            window->events.items[kept++] = window->events.items[i];
    if (kept < window->events.count)
        window_count(window, COUNTER_THINNED, (int64_t)(window->events.count - kept));
    window->events.count = kept;
    return 0;
}
