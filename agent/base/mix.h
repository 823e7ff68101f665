/* Hashing and chance, cheap enough for a signal handler. Neither is fit for secrets. */
#pragma once

#include <stdint.h>

/* Of 2^32. Steps of this part of a turn spread most evenly over it. */
#define GOLDEN_FRACTION 0x9e3779b9U

static inline uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
    return hash ^ (hash >> 29);
}

/* Uniform in [0, limit). `seed` is any value that differs between calls, such as the time. */
static inline uint64_t random_below(uint64_t limit, uint64_t seed)
{
    return (uint64_t)(((unsigned __int128)mix(mix(mix(1, seed), seed >> 17), 3) * limit) >> 64);
}
