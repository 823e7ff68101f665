/*
 * What a JVM can have recorded in one window, given the time that passed, its processors and its threads. Anything
 * more comes of damage to the ring file. The bounds leave room for all that sampling may add to a true total.
 */
#pragma once

#include "lib/window/window.h"
#include "ring/ring.h"

struct possible_thread {
    double cpu, wall;
};

/* Amounts are doubles, so that no product overflows. Times are in ns. */
struct possible {
    double age;    /* of the run, at the window's end */
    double length; /* of the window */
    double processors;
    double process_cpu; /* since the process began, which may be long before its JVM did */
    bool has_timers;    /* CPU samples come from a timer for each thread, and are never long overdue */
    bool shares_timer;  /* one timer samples all threads, so a sample can stand for several processors */

    double steps[SAMPLE_TYPE_COUNT]; /* what one sample may weigh beyond all that truly happened */
    double wall_carry;               /* how much wall time can come from before the window */
    uint64_t last_wall_weight;

    double totals[SAMPLE_TYPE_COUNT];
    ARRAY(struct possible_thread) threads; /* by id */
    bool failed;                           /* for want of memory */
};

/* A sample as the ring file has it. */
struct possible_claim {
    enum sample_type type;
    uint64_t weight;
    const struct ring_tally *tally; /* NULL if it has none */
    uint32_t thread;                /* in the window */
    const uint32_t *words;
    size_t word_count;
};

void possible_open(struct possible *possible, const struct ring_file *file, const struct ring_seal *previous,
                   const struct ring_seal *seal);
void possible_close(struct possible *possible);

/* Show it every record before the first call of possible_take(). */
void possible_preview(struct possible *possible, const union ring_record_buffer *record);

/* Whether the sample can be true, beside those that were taken before it. If so, it is added to them. */
bool possible_take(struct possible *possible, const struct possible_claim *claim);

/* Whether a pause, a compilation or the like can have lasted so long. */
bool possible_duration(const struct possible *possible, uint64_t duration);

/* Return: the period, or 0 if no settings give such a one. */
int64_t possible_period(uint64_t period);

/* Whether a counter can have grown so much by the time of the seal. */
bool possible_growth(const struct ring_file *file, const struct ring_seal *seal, enum ring_counter counter,
                     uint64_t growth);
