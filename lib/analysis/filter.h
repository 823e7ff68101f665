/* Choosing samples by thread, thread state, frame and span. */
#pragma once

#include "lib/util/buffer.h"
#include "lib/window/window.h"

/* All zeros keeps everything. */
struct filter {
    const char *thread, *frame; /* patterns */
    unsigned states;            /* a bit for each enum thread_state */
    bool by_trace, by_span;
    struct window_link link;
};

static inline bool filter_is_by_link(const struct filter *filter)
{
    return filter->by_trace || filter->by_span;
}

/* Whether `name` holds `pattern`, in which * is any text, and ^ and $ at its ends are those of the name. */
bool filter_matches(const char *pattern, const char *name);

/* Appends the options that make this filter, such as `--thread "main" --state parked`; nothing if it keeps all. */
void filter_describe(struct buffer *out, const struct filter *filter);

/* Removes the samples that do not pass. Events stay. Return: 0 or -ENOMEM. */
int filter_apply(const struct filter *filter, struct window *window);
