/* Cutting stacks down to the frames that a table of methods should be about. */
#pragma once

#include "lib/window/window.h"

#define FOCUS_NO_APPLICATION "[no application frame]"

enum focus_part {
    FOCUS_WHOLE,
    /* These drop the samples that `method` is not in. Each of the others keeps one frame, so each adds up to its total.
     */
    FOCUS_METHOD,  /* its innermost frame */
    FOCUS_CALLERS, /* what called its outermost frame */
    FOCUS_CALLEES, /* what its innermost frame called */
};

/* All zeros leaves out only the insides of locks, so that a lock wait is that of the code that took the lock. */
struct focus {
    bool application;   /* no other frames, but for those of `method` */
    const char *method; /* a pattern, as for filter_matches() */
    enum focus_part part;
};

/* Changes the stacks of the samples, which must be of one type. Return: 0 or -ENOMEM. */
int focus_apply(const struct focus *focus, struct window *window);
