#include "lib/window/totals.h"

#include <errno.h>
#include <stdlib.h>

int window_totals(const struct window *window, unsigned detail, window_samples *totals)
{
    struct intern groups = {0};
    int error = 0;
    *totals = (window_samples){0};
    for (size_t i = 0; i < window->samples.count && !error; i++) {
        struct window_sample sample = window->samples.items[i];
        sample.extent = 0;
        if (!(detail & TOTALS_BY_THREAD))
            sample.thread = 0;
        if (!(detail & TOTALS_BY_LINK))
            sample.link = 0;
        uint32_t key[] = {sample.type, sample.subject, sample.state, sample.stack, sample.thread, sample.link};
        uint32_t group = intern_add(&groups, key, sizeof(key));
        if (group && group <= totals->count) {
            struct window_sample *total = &totals->items[group - 1];
            total->value = window_sum(total->value, sample.value);
            total->count = window_sum(total->count, sample.count);
        } else if (group && array_push(totals)) {
            totals->items[group - 1] = sample;
        } else {
            error = -ENOMEM;
        }
    }
    intern_release(&groups);
    return error;
}

int window_fold(struct window *window, unsigned detail)
{
    window_samples totals;
    int error = window_totals(window, detail, &totals);
    free(error ? totals.items : window->samples.items);
    if (!error)
        window->samples = totals;
    return error;
}
