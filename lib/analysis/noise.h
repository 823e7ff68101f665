/* Telling a real change from the noise of sampling. */
#pragma once

#include <stddef.h>

#include "lib/analysis/tally.h"

/* One side of a comparison. */
struct observed {
    struct amount amount;
    double exposure; /* what the amount is in proportion to if nothing changed: seconds, or another amount */
    size_t windows;  /* if the exposure is the windows' seconds, their number; else 0 */
};

/*
 * By how many standard deviations amount over exposure grew; negative if it shrank. It is the signed root of the
 * likelihood ratio of two Poisson rates, scaled by the samples' weight, or by the scatter between windows if there
 * are enough of them and that is larger.
 */
double noise_score(const struct observed *before, const struct observed *after);

/* The chance of a score at least so far from 0, if nothing changed. */
double noise_chance(double score);

/*
 * Holm's method: the largest of `chances` that counts as real, or -1 if none does. If nothing changed, the risk that
 * any counts is `risk` at most, however many there are and however they depend on each other. Sorts `chances`.
 */
double noise_limit(double *chances, size_t count, double risk);
