/*
 * Fewer samples and events that add up to the same. Time is cut into slices, counted from 1970, and each slice keeps
 * its totals exactly. Within a slice the survivors are drawn at even steps from a random start, so whatever is picked
 * out of a thinned window, by stack, thread, span or time, is an unbiased estimate.
 */
#pragma once

#include "lib/window/window.h"

/* The counters of a window that was made from others. */
#define COUNTER_MERGED "merged.windows"   /* that the JVM stored, and that it replaces */
#define COUNTER_THINNED "thinned.samples" /* and events, that thinning removed */

struct thinning {
    int64_t slice; /* ns */
    uint64_t seed; /* changes with each use */

    /* A lighter sample is drawn by lot, and then weighs about this much. With 0 all stay. Probes have one each. */
    ARRAY(int64_t) weights;
    struct intern profiles; /* numbers `weights` */
    size_t events;          /* about how many of each type stay; 0 for all */
};

/* The slice of a thinned window of this length. Each is a multiple of the shorter ones, and divides an hour. */
int64_t thinning_slice(int64_t length);

/*
 * Makes the thinning so much stricter that it would leave about `share` of this window. The profiles and event types
 * that have most give way first, so a rare one stays whole. Return: 0 or -ENOMEM.
 */
int thinning_tighten(struct thinning *thinning, const struct window *window, double share);
void thinning_release(struct thinning *thinning);

/* Each of these adds what it removes to COUNTER_THINNED. Names that are no longer used stay. Return: 0 or -ENOMEM. */

/* Leaves CPU and wall values that are no whole periods. */
int thin_samples(struct thinning *thinning, struct window *window);

/* As window_round() for CPU samples, but with remainders carried within each slice. For a period of many samples. */
int thin_to_cpu_period(struct thinning *thinning, struct window *window);

/*
 * Events are alike if they have one type and the same first text, such as a pause's name. Those alike in a slice keep
 * their number, by window_event_count() or with EVENT_IS_COUNTED by their own field, and their longest or else their
 * last. The longest of a type stay too, and so do those whose `traceId` is that of a sample.
 */
int thin_events(struct thinning *thinning, struct window *window);

/* A number from 0 up to 1. */
double thinning_draw(struct thinning *thinning);

/* Also for a time outside the window: a sample can be a little older. */
int64_t thinning_slice_of(const struct thinning *thinning, const struct window *window, int64_t time);
