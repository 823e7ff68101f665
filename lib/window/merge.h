/* Several windows as one. */
#pragma once

#include "lib/window/window.h"

/*
 * Widens `into` to cover `from` too: its times, the shorter periods, the counters added up, and only the run id,
 * attributes and settings that both share. A new window takes them as they are.
 */
void window_merge_description(struct window *into, const struct window *from);

/* Sets each attribute and setting that `from` has, and leaves the others. */
void window_copy_properties(struct window *into, const struct window *from);

/*
 * The same, and adds the samples and events. Live samples of one run replace each other, so pass the windows through
 * live_snapshots_take() first. Return: 0 or -ENOMEM.
 */
int window_merge(struct window *into, const struct window *from);

/* The latest snapshot of each run and type. All zeros is none. */
struct live_snapshots {
    struct intern runs; /* numbers `windows` */
    ARRAY(struct window *) windows;
};

/*
 * Removes the window's live samples. If they are the latest of their run, they are kept as a window of their own,
 * which has no duration and no counters. Return: 0 or -ENOMEM.
 */
int live_snapshots_take(struct live_snapshots *snapshots, struct window *window);
void live_snapshots_release(struct live_snapshots *snapshots);
