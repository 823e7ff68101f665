/* Two tallies compared, name by name. */
#pragma once

#include "lib/analysis/tally.h"

enum changes_per {
    PER_SECOND,   /* of each JVM */
    PER_TOTAL,    /* as a share of all samples */
    PER_SNAPSHOT, /* of the live heap */
};

struct shift {
    double before, after;
    double score; /* from noise_score() */
    bool real;
};

struct change {
    const char *name; /* lasts as long as the tallies */
    struct shift self, total;
    bool in_self; /* which of the two tells the story */
};

struct changes {
    struct shift all;
    ARRAY(struct change) list; /* real ones first: in self by size, then in what was called, by certainty */
};

/* The caller frees `changes->list.items` whatever the result. Return: 0 or -ENOMEM. */
int changes_find(const struct tally *before, const struct tally *after, enum changes_per per, struct changes *changes);

static inline const struct shift *change_shift(const struct change *change)
{
    return change->in_self ? &change->self : &change->total;
}

/* Whether it is real, and growth by more than `share` of itself. Growth that is slight beside the whole is not. */
bool changes_exceeds(const struct changes *changes, const struct shift *shift, double share);

/* The first shift that exceeds `share`, and its name; or NULL. */
const struct shift *changes_first_excess(const struct changes *changes, double share, const char **name);
