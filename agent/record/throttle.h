/*
 * Choosing among things that have weights, so that those kept add up to the weight of all.
 *
 * What weighs at least a threshold is kept as it is. What weighs less is kept with a chance of weight / threshold, and
 * then weighs the threshold. To hold a rate, the threshold doubles with every few samples that are ahead of it. It
 * follows the chances and never the outcomes, which is what keeps the choice free of bias.
 *
 * Context: any. Nothing here waits.
 */
#ifndef AGENT_RECORD_THROTTLE_H
#define AGENT_RECORD_THROTTLE_H

#include <stdatomic.h>
#include <stdint.h>

/* Static, with only `unit` set. */
struct throttle {
    _Alignas(64) _Atomic uint64_t due; /* when the rate will have caught up with the samples taken */
    _Atomic uint64_t chances;          /* their sum so far, in units of 2^-32 */
    uint64_t unit;                     /* the threshold's first step up from 0 */
};

/* The threshold that holds `rate` samples a second. */
uint64_t throttle_threshold(const struct throttle *throttle, double rate, uint64_t now);

/* Return: the weight to record, or 0 to leave it out. With a `rate` of 0 it does not count against any. */
uint64_t throttle_pick(struct throttle *throttle, uint64_t weight, uint64_t threshold, double rate, uint64_t now);

/* How many things of `each` make up `weight`, rounded by chance. At least 1. */
uint64_t throttle_count(uint64_t weight, uint64_t each, uint64_t seed);

#endif
