#include "lib/analysis/requests.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/util/text.h"
#include "lib/window/fields.h"

/* A sample's time is that of its round or of its wait's start, so it can lie a little outside its request. */
#define SLACK_NS 250e6

int requests_add(void *context, struct window *window)
{
    struct requests *requests = context;
    for (size_t i = 0; i < window->events.count; i++) {
        const struct window_event *event = &window->events.items[i];
        if (!window_event_is(event, "ringprof.Request"))
            continue;
        const char *name = window_event_text(window, event, "endpoint");
        uint32_t endpoint = intern_add(&requests->names, name, strlen(name));
        struct request *request = endpoint ? array_push(&requests->list) : NULL;
        if (!request)
            return -ENOMEM;
        *request = (struct request){.end = window_sum(event->time, event->duration),
                                    .duration = event->duration,
                                    .count = window_event_number(window, event, "count"),
                                    .thread_id = window_event_number(window, event, "javaThreadId"),
                                    .endpoint = endpoint};
        struct window_link link;
        if (text_parse_hex(window_event_text(window, event, "traceId"), link.trace_id, sizeof(link.trace_id)) &&
            text_parse_hex(window_event_text(window, event, "spanId"), link.span_id, sizeof(link.span_id)))
            request->link = link;
    }
    return 0;
}

static int compare_traces(const struct window_link *a, const struct window_link *b)
{
    return memcmp(a->trace_id, b->trace_id, sizeof(a->trace_id));
}

static int by_trace(const void *left, const void *right)
{
    return compare_traces(&((const struct request *)left)->link, &((const struct request *)right)->link);
}

void requests_finish(struct requests *requests)
{
    if (requests->list.count)
        qsort(requests->list.items, requests->list.count, sizeof(*requests->list.items), by_trace);
}

/* How well a request of the sample's trace fits it: a trace can enter one JVM many times, also at once. 0 is not. */
static int fit_of(const struct request *request, const struct window *window, const struct window_sample *sample)
{
    if (memcmp(request->link.span_id, window_link(window, sample->link)->span_id, sizeof(request->link.span_id)) == 0)
        return 5;
    double after_end = (double)sample->time - (double)request->end;
    double before_start = -after_end - (double)request->duration - (double)sample->extent;
    bool during = after_end <= 0 && before_start <= 0;
    if (after_end > SLACK_NS || before_start > SLACK_NS)
        return 0;
    return 1 + 2 * during + (window_thread(window, sample->thread)->java_id == request->thread_id);
}

const struct request *requests_find(const struct requests *requests, const struct window *window,
                                    const struct window_sample *sample)
{
    const struct window_link *link = window_link(window, sample->link);
    const struct request *list = requests->list.items;
    size_t low = 0;
    if (!sample->link)
        return NULL;
    for (size_t high = requests->list.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (compare_traces(&list[middle].link, link) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    const struct request *best = NULL;
    int best_fit = 0;
    for (; low < requests->list.count && compare_traces(&list[low].link, link) == 0; low++) {
        int fit = fit_of(&list[low], window, sample);
        if (fit > best_fit) {
            best = &list[low];
            best_fit = fit;
        }
    }
    return best;
}

static int by_duration(const void *left, const void *right)
{
    return COMPARE((*(const struct request *const *)left)->duration, (*(const struct request *const *)right)->duration);
}

struct request_summary *requests_summarize(const struct requests *requests, int64_t since, int64_t until,
                                           int64_t slower_than)
{
    struct request_summary *summaries = calloc((size_t)requests->names.count + 1, sizeof(*summaries));
    double *passed = calloc((size_t)requests->names.count + 1, sizeof(*passed));
    const struct request **order = calloc(requests->list.count + 1, sizeof(struct request *));
    size_t count = 0;
    if (!passed || !order) {
        free(summaries);
        summaries = NULL;
    }
    for (size_t i = 0; summaries && i < requests->list.count; i++) {
        const struct request *request = &requests->list.items[i];
        if (request->count > 0 && request->end >= since && request->end <= until && request->duration > slower_than) {
            summaries[request->endpoint].count += (double)request->count;
            order[count++] = request;
        }
    }
    if (count)
        qsort((void *)order, count, sizeof(struct request *), by_duration);
    for (size_t i = 0; i < count; i++) {
        struct request_summary *summary = &summaries[order[i]->endpoint];
        double duration = (double)order[i]->duration;
        double before = passed[order[i]->endpoint];
        summary->mean += duration * (double)order[i]->count / summary->count;
        summary->median = before < 0.5 * summary->count ? duration : summary->median;
        summary->slow = before < 0.99 * summary->count ? duration : summary->slow;
        passed[order[i]->endpoint] += (double)order[i]->count;
    }
    free(passed);
    free((void *)order);
    return summaries;
}

void requests_release(struct requests *requests)
{
    intern_release(&requests->names);
    free(requests->list.items);
    *requests = (struct requests){0};
}
