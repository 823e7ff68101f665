/* How an amount in the period compares with what is usual, and since when it has been so. */
#pragma once

#include "lib/analysis/ledger.h"

/* The slices that say what is usual: those of ROLE_BEFORE, or, if `to` is not 0, some from before an onset. */
struct baseline {
    size_t from, to;
    double seconds; /* 0 if there are none */
    struct stretch time;
};

struct trend {
    double now, before; /* the account's unit, each second */
    double now_squares, before_squares;
    struct baseline baseline;
    struct stretch when; /* the stretch in which it was high, which may begin before the period */
    int64_t low_until;   /* when it was last seen to be low; 0 if it never was */
};

/* Set the first two, and leave zeros in the rest. */
struct trends {
    const struct ledger *ledger;
    bool has_fixed_baseline; /* the user chose it, so nothing earlier may take its place */

    double *values, *squares; /* by slice: the series */
    struct baseline traffic_of;
    double traffic;
    bool failed;
};

/* Return: whether there was memory for it. */
bool trends_open(struct trends *trends);
void trends_release(struct trends *trends);

/* Empty the series, add the sites that belong together, and then ask for its trend. */
void trends_clear(struct trends *trends);
void trends_add(struct trends *trends, enum account account, const struct site *site);
struct trend trends_find(struct trends *trends);

/* Those three steps for one site, or with NULL for a whole account. */
struct trend trend_of(struct trends *trends, enum account account, const struct site *site);

/* The same for the sites that have this frame. */
struct trend trend_of_method(struct trends *trends, enum account account, const char *method);

bool baseline_has(const struct ledger *ledger, const struct baseline *baseline, size_t slice);

/* A site's amount for each second of the baseline, or with NULL the whole account's. */
double baseline_rate(const struct ledger *ledger, const struct baseline *baseline, enum account account,
                     const struct site *site);

/* How many times as much work the JVMs did in the period as in the baseline, going by what they allocated. */
double trends_traffic(struct trends *trends, const struct baseline *baseline);

/* By how many standard deviations it is above `factor` times what it was before. */
double trend_score(const struct ledger *ledger, const struct trend *trend, double factor);
