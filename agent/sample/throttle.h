/*
 * Choosing among things that have weights, so that those kept add up to the weight of all.
 *
 * What weighs at least a threshold is kept as it is. What weighs less is kept with a chance of weight / threshold, and
 * then weighs the threshold. To hold a rate, the threshold doubles with every few samples that are ahead of it. It
 * follows the chances and never the outcomes, which is what keeps the choice free of bias.
 *
 * Context: any. Nothing here waits.
 */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "conf/conf.h"

/* Static, with only `unit` set. */
struct throttle {
    _Alignas(64) _Atomic uint64_t due; /* when the rate will have caught up with the samples taken */
    _Atomic uint64_t chances;          /* their sum so far, in units of 2^-32 */
    _Atomic int64_t setting;           /* a rate if negative; one word, so that it changes at once */
    uint64_t unit;                     /* the threshold's first step up from 0 */
};

struct pace {
    uint64_t threshold;
    double rate; /* samples a second; 0 if the threshold is a setting */
};

/* A period or a size is a threshold. */
void throttle_set(struct throttle *throttle, const struct conf_throttle *setting);

/* What its setting and the budget allow just now. */
struct pace throttle_pace(const struct throttle *throttle, uint64_t now);

/* Return: the weight to record, or 0 to leave it out. `now` matters only under a rate. */
uint64_t throttle_pick(struct throttle *throttle, uint64_t weight, struct pace pace, uint64_t now);

/* How many things of `each` make up `weight`, rounded by chance. At least 1. */
uint64_t throttle_count(uint64_t weight, uint64_t each, uint64_t seed);
