/*
 * What is wrong in a period, ranked. docs/explain.md gives the rules.
 *
 * Make an inquiry, give it windows of every type, oldest first, and ask for its causes. Leaks show only if the windows
 * keep their snapshots, which a selection does with `every_snapshot`.
 */
#pragma once

#include "lib/analysis/cause.h"

/* All zeros asks about all the time that the windows cover. */
struct question {
    struct stretch period;   /* epoch ns; an edge of 0 is open */
    int64_t before;          /* where the time to compare with starts; windows older than that are to look back on */
    bool has_fixed_baseline; /* it is what inquiry_add_baseline() gets, and nothing else */
    bool of_span;            /* all samples are of one span or trace */
};

struct inquiry;

/* Return: NULL if there is no memory. */
struct inquiry *inquiry_new(const struct question *question);

/* Each is a selection_visitor for a `struct inquiry`, and leaves the window as it is. Return: 0 or -ENOMEM. */
int inquiry_add(void *context, struct window *window);
int inquiry_add_baseline(void *context, struct window *window);

/* Release `causes` whatever the result, and before the inquiry. Return: 0 or -ENOMEM. */
int inquiry_causes(struct inquiry *inquiry, struct causes *causes);
void causes_release(struct causes *causes);

/* What has been added so far. */
struct ledger *inquiry_ledger(struct inquiry *inquiry);
void inquiry_free(struct inquiry *inquiry);
