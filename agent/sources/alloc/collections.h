/* Whether a garbage collection has looked at an object since it was made, by the JVM's counts of its collections. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct collections {
    uint32_t young, full;
    uint32_t marking_pauses; /* G1's Remark and Cleanup, which leave young objects alone */
};

struct birth {
    uint64_t time;
    struct collections before;
    bool is_old; /* it may be too large for the young generation, so that a young collection says nothing of it */
};

/* Call once, before the rest. */
void collections_start(void);

/* Not if they run beside the program, when a count does not say that one is over; nor if the JVM keeps no counters. */
bool collections_are_counted(void);

/* A pause is counted as it begins. All 0 unless they are counted. */
struct collections collections_now(void);

/* Of an object that has just been made. */
struct birth collections_birth(uint64_t size, bool is_primitive_array);

/* Whether one of the collections up to `now` would have freed the object, had it been garbage. */
bool collections_have_judged(const struct birth *birth, struct collections now);
