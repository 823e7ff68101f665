/* Amounts over time, in slots that widen as the period grows, so that a page of a week stays small. */
#pragma once

#include "lib/util/array.h"
#include "lib/util/intern.h"
#include "lib/window/window.h"

/* The first series are the timeline's tracks; profiles follow. */
enum series {
    SERIES_RECORDED,
    SERIES_HEAP, /* keeps a slot's highest amount, where the others add up */
    SERIES_GC,
    SERIES_SAFEPOINTS,
    SERIES_THROTTLING,
    SERIES_FIRST_PROFILE,
};

struct cell {
    int64_t slot; /* epoch time divided by the step; 0 for what has no time */
    uint32_t series, node, thread;
    uint32_t reserved; /* 0 */
};

/* All zeros is empty. */
struct slots {
    struct intern cells; /* numbers `amounts` */
    ARRAY(double) amounts;
    int64_t step, first, last; /* microseconds; `step` is 0 until something with a time is added */
    bool failed;
};

void slots_release(struct slots *slots);

/* Shares `amount` among the slots that the period touches. Times are in nanoseconds. */
void slots_spread(struct slots *slots, struct cell cell, int64_t start, int64_t duration, double amount);

/* Puts each observation that the sample stands for in its own slot, just as --since and --until would select it. */
void slots_add_sample(struct slots *slots, struct cell cell, const struct window *window,
                      const struct window_sample *sample);

/* Adds to the cell as it is given. */
void slots_add(struct slots *slots, const struct cell *cell, double amount);
