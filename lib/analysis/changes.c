#include "lib/analysis/changes.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "lib/analysis/noise.h"

#define RISK 0.01
#define SLIGHT_SHARE 0.01

/* Fewer samples than this can hardly show a change. Leaving them untested makes the other tests sharper. */
#define FEWEST_SAMPLES 10

struct comparing {
    const struct tally *before, *after;
    enum changes_per per;
    ARRAY(double) chances;
    bool failed;
};

static struct observed observe(const struct tally *tally, const struct amount *amount, enum changes_per per)
{
    if (per == PER_SECOND)
        return (struct observed){*amount, tally->seconds, tally->windows};
    return (struct observed){*amount, per == PER_TOTAL ? tally->all.value : (double)tally->snapshots, 0};
}

static struct shift measure(struct comparing *comparing, const struct amount *from, const struct amount *to)
{
    struct observed before = observe(comparing->before, from, comparing->per);
    struct observed after = observe(comparing->after, to, comparing->per);
    struct shift shift = {.before = from->value / before.exposure, .after = to->value / after.exposure};
    double value = from->value + to->value;
    if (value <= 0 || value * value < FEWEST_SAMPLES * (from->squares + to->squares))
        return shift;
    shift.score = noise_score(&before, &after);
    double *chance = array_push(&comparing->chances);
    if (chance)
        *chance = noise_chance(shift.score);
    comparing->failed |= !chance;
    return shift;
}

static void add_change(struct comparing *comparing, struct changes *changes, const char *name)
{
    const struct tally_row *before = tally_find(comparing->before, name);
    const struct tally_row *after = tally_find(comparing->after, name);
    struct change change = {.name = name, .self = measure(comparing, &before->self, &after->self)};
    bool is_leaf = before->self.value == before->total.value && after->self.value == after->total.value;
    change.total = is_leaf ? change.self : measure(comparing, &before->total, &after->total);
    struct change *slot = array_push(&changes->list);
    if (slot)
        *slot = change;
    comparing->failed |= !slot;
}

static double size_of(const struct shift *shift)
{
    return fabs(shift->after - shift->before);
}

static int telling_first(const void *left, const void *right)
{
    const struct change *a = left;
    const struct change *b = right;
    const struct shift *x = change_shift(a);
    const struct shift *y = change_shift(b);
    if (x->real != y->real)
        return COMPARE(y->real, x->real);
    if (a->in_self != b->in_self)
        return COMPARE(b->in_self, a->in_self);
    /* Callers inherit a change. It is most certain in the one nearest to where it arose. */
    int order = a->in_self || !x->real ? COMPARE(size_of(y), size_of(x)) : COMPARE(fabs(y->score), fabs(x->score));
    return order ? order : strcmp(a->name, b->name);
}

static void judge(struct shift *shift, double limit)
{
    shift->real = noise_chance(shift->score) <= limit;
}

int changes_find(const struct tally *before, const struct tally *after, enum changes_per per, struct changes *changes)
{
    struct comparing comparing = {.before = before, .after = after, .per = per};
    *changes = (struct changes){.all = measure(&comparing, &before->all, &after->all)};
    for (size_t i = 0; i < after->rows.count; i++)
        add_change(&comparing, changes, after->rows.items[i].name);
    for (size_t i = 0; i < before->rows.count; i++) {
        if (tally_find(after, before->rows.items[i].name)->total.value <= 0)
            add_change(&comparing, changes, before->rows.items[i].name);
    }
    double limit = comparing.chances.count ? noise_limit(comparing.chances.items, comparing.chances.count, RISK) : -1;
    free(comparing.chances.items);

    judge(&changes->all, limit);
    for (size_t i = 0; i < changes->list.count; i++) {
        struct change *change = &changes->list.items[i];
        judge(&change->self, limit);
        judge(&change->total, limit);
        change->in_self = change->self.real || (!change->total.real && size_of(&change->self) > 0);
    }
    if (changes->list.count)
        qsort(changes->list.items, changes->list.count, sizeof(*changes->list.items), telling_first);
    return comparing.failed ? -ENOMEM : 0;
}

bool changes_exceeds(const struct changes *changes, const struct shift *shift, double share)
{
    double growth = shift->after - shift->before;
    return shift->real && growth > share * shift->before && growth > fmin(share, SLIGHT_SHARE) * changes->all.before;
}

const struct shift *changes_first_excess(const struct changes *changes, double share, const char **name)
{
    for (size_t i = 0; i < changes->list.count; i++) {
        const struct change *change = &changes->list.items[i];
        *name = change->name;
        if (changes_exceeds(changes, &change->self, share))
            return &change->self;
        if (changes_exceeds(changes, &change->total, share))
            return &change->total;
    }
    *name = "the whole";
    return changes_exceeds(changes, &changes->all, share) ? &changes->all : NULL;
}
