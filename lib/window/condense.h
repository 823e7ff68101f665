/* Makes one window of bounded size from windows of one run that follow each other. docs/store.md says what it keeps. */
#pragma once

#include "lib/window/merge.h"
#include "lib/window/thin.h"

/* The caller fills in the first group, and leaves zeros in the rest. */
struct condenser {
    int64_t start, end; /* of all the windows that will be added */
    size_t memory;      /* by window_memory(): a result that is larger gets thinned */

    struct window *window;
    struct thinning thinning;
    struct live_snapshots snapshots;
};

/* Takes the windows oldest first. It changes `window`, which the caller still frees. Return: 0 or -ENOMEM. */
int condenser_add(struct condenser *condenser, struct window *window);

/* Leaves the rounded result in `window`. Return: 0 or a negative errno. */
int condenser_finish(struct condenser *condenser);
void condenser_release(struct condenser *condenser);
