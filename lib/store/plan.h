/* Which windows to merge next, judged by names and sizes alone. docs/store.md gives the rules. */
#pragma once

#include "lib/store/census.h"

enum {
    PLAN_MAX_PARTS = 32,

    /* A merged window is about as large as 15 s of javac. That bounds the memory of a merge, and the time to read it.
     */
    PLAN_MOST_MEMORY = 2560 * 1024,
};

/* Windows of one run that follow each other. A single one is to be thinned. */
struct merge_plan {
    const struct census_service *service;
    const struct census_item *parts;
    size_t count;
    size_t memory; /* the bound on the result, by window_memory(); 0 for a part of what a single one has */
    double urgency;
};

/* The caller fills in the first group, and leaves zeros in the rest. */
struct planning {
    uint64_t limit;               /* what the store's windows may take */
    int64_t age;                  /* retention.age */
    const struct intern *refused; /* of struct store_name: windows that merging failed on */

    bool pressed;                   /* the store is so full that detail has to go */
    ARRAY(struct merge_plan) plans; /* the most urgent first. They overlap */
};

/* Whether a store of this size may be so full. */
bool plan_may_press(uint64_t bytes, uint64_t limit);

/*
 * Sorts each service's items by store_name_compare_in_run(), and dooms those that a merged window replaces.
 * The caller frees `plans.items` whatever the result. Return: 0 or -ENOMEM.
 */
int plan_merges(struct census *census, struct planning *planning);
