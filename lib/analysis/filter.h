/* Choosing samples by thread, thread state, frame, span and request. */
#pragma once

#include "lib/analysis/requests.h"
#include "lib/util/buffer.h"
#include "lib/window/window.h"

/* All zeros keeps everything. */
struct filter {
    const char *thread, *frame; /* patterns */
    unsigned states;            /* a bit for each enum thread_state */
    bool by_trace, by_span;
    struct window_link link;
    const char *endpoint; /* a pattern */
    int64_t slower_than;  /* ns */
    bool names_endpoints; /* each sample's subject becomes its endpoint */
    struct requests requests;
};

/* If so, the caller fills in `requests` first. */
static inline bool filter_needs_requests(const struct filter *filter)
{
    return filter->endpoint || filter->slower_than || filter->names_endpoints;
}

static inline bool filter_is_by_link(const struct filter *filter)
{
    return filter->by_trace || filter->by_span;
}

/* Whether `name` holds `pattern`, in which * is any text, and ^ and $ at its ends are those of the name. */
bool filter_matches(const char *pattern, const char *name);

/* Appends the options that make this filter, such as `--thread "main" --state parked`; nothing if it keeps all. */
void filter_describe(struct buffer *out, const struct filter *filter);

/* For each method id, whether its name matches. Free it. NULL when out of memory. */
bool *filter_methods(const char *pattern, const struct window *window);

/* Removes the samples that do not pass. Events stay. Return: 0 or -ENOMEM. */
int filter_apply(const struct filter *filter, struct window *window);
