/* The requests of some windows: how many each endpoint had, how long they took, and which one a sample was taken in. */
#pragma once

#include "lib/window/window.h"

#define REQUEST_NONE "[outside requests]"
#define REQUEST_UNKNOWN "[unfinished or untraced requests]"

/* One request in which samples were taken, or `count` others of about one duration. */
struct request {
    struct window_link link; /* of its local root span; zeros for the others */
    int64_t end, duration, count;
    int64_t thread_id;
    uint32_t endpoint; /* in `names` */
};

/* Start with all zeros. */
struct requests {
    struct intern names;
    ARRAY(struct request) list;
};

struct request_summary {
    double count, mean, median, slow; /* ns; `slow` is the 99th percentile */
};

/* A selection_visitor for a `struct requests`. Return: 0 or -ENOMEM. */
int requests_add(void *context, struct window *window);

/* Call after the last window, and before what follows. */
void requests_finish(struct requests *requests);

/* NULL if the sample has no span, or its request is not known. */
const struct request *requests_find(const struct requests *requests, const struct window *window,
                                    const struct window_sample *sample);

/*
 * Sums up those that ended in the period and took more than `slower_than`.
 * Return: a summary for each id of `names`, to be freed; NULL when out of memory.
 */
struct request_summary *requests_summarize(const struct requests *requests, int64_t since, int64_t until,
                                           int64_t slower_than);

void requests_release(struct requests *requests);
