#include "cli/commands/explain/span.h"

/* A sample ends what it stands for, but for a lock's, which begins it. */
static struct stretch stretch_of(const struct window *window, const struct window_sample *sample)
{
    if (sample->type == SAMPLE_LOCK)
        return (struct stretch){sample->time,
                                window_sum(sample->time, sample->value / (sample->count > 0 ? sample->count : 1))};
    int64_t lead = sample->type == SAMPLE_CPU    ? window->cpu_period
                   : sample->type == SAMPLE_WALL ? window->wall_period
                                                 : 0;
    return (struct stretch){window_sum(sample->time, -lead), window_sum(sample->time, sample->extent)};
}

static int widen_extent(void *context, struct window *window)
{
    struct stretch *extent = context;
    for (size_t i = 0; i < window->samples.count; i++) {
        struct stretch own = stretch_of(window, &window->samples.items[i]);
        extent->start = own.start < extent->start ? own.start : extent->start;
        extent->end = own.end > extent->end ? own.end : extent->end;
    }
    return 0;
}

static int add_if_involved(void *inquiry, struct window *window)
{
    return window->samples.count ? inquiry_add(inquiry, window) : 0;
}

int span_read(struct selection *selection, struct inquiry *inquiry)
{
    struct stretch extent = {INT64_MAX, INT64_MIN};
    int error = selection_read(selection, widen_extent, &extent);
    if (error || !selection->samples)
        return error;
    struct store_query *query = &selection->query;
    query->since = extent.start > query->since ? extent.start : query->since;
    query->until = extent.end < query->until ? extent.end + 1 : query->until;
    selection->as_stored = true;
    selection_refresh(selection);
    return selection_read(selection, add_if_involved, inquiry);
}
