/* Amounts by where they arose, for the period in all, and for each slice of time on its own. */
#pragma once

#include "lib/analysis/places.h"

struct site {
    const char *label;  /* such as a class, or a kind of pause */
    const char *thread; /* of the largest occurrence */
    struct place place; /* of most occurrences; they may differ in their lines, and inside what was called */

    /* In the period. */
    double value, count, largest;
    double long_value;     /* in waits that were long enough to time */
    double long_durations; /* the sum of each one's value times its duration */

    double lead;         /* by which `place` outweighs others */
    uint32_t last_entry; /* numbers the entries */
};

/* What a site had in one slice. */
struct site_entry {
    uint32_t slice;
    uint32_t previous; /* of the same site, or 0 */
    double value, squares;
};

/* All zeros is empty. */
struct sites {
    struct intern keys; /* numbers `list` */
    ARRAY(struct site) list;
    ARRAY(struct site_entry) entries;
    double value, largest; /* of all, in the period */
    bool failed;
};

/* The texts must come from the table of the place's names. */
struct occurrence {
    const struct place *place;
    const char *label, *thread;
    bool by_library; /* tell it from others by the library that it is in, too */
    uint32_t slice;  /* never less than the one before */
    bool in_period;
    double value, count;
    double weight;   /* of each observation that it stands for; 0 if it is one */
    double duration; /* of a long wait, or 0 */
};

/* Return: the site, which may move at the next call; NULL when out of memory. */
struct site *sites_add(struct sites *sites, const struct occurrence *occurrence);
void sites_release(struct sites *sites);

/* The period's value in the sites of that call. */
double sites_value_of_call(const struct sites *sites, uint32_t call);

/* How long the typical long wait lasted, or 0. */
static inline double site_duration(const struct site *site)
{
    return site->long_value > 0 ? site->long_durations / site->long_value : 0;
}

#define FOR_EACH_SITE(each, sites)                        \
    for (const struct site *(each) = (sites)->list.items; \
         (each) && (each) < (sites)->list.items + (sites)->list.count; (each)++)

#define FOR_EACH_ENTRY(entry, sites, site)                                                                       \
    for (const struct site_entry *(entry) = (site)->last_entry ? &(sites)->entries.items[(site)->last_entry - 1] \
                                                               : NULL;                                           \
         (entry); (entry) = (entry)->previous ? &(sites)->entries.items[(entry)->previous - 1] : NULL)
