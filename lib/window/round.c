#include "lib/window/round.h"

#include <errno.h>
#include <stdlib.h>

#include "lib/util/hash.h"

enum {
    SEEDS_PER_WINDOW = 6, /* never changed, so that every release makes the same window of one ring file */
};

/* A sample whose value is not yet whole. */
struct fraction {
    uint64_t group; /* thread, then stack */
    size_t index;
};

static int compare_fractions(const void *left, const void *right)
{
    const struct fraction *a = left;
    const struct fraction *b = right;
    return a->group != b->group ? COMPARE(a->group, b->group) : COMPARE(a->index, b->index);
}

static int round_type(struct window *window, enum sample_type type, int64_t period)
{
    ARRAY(struct fraction) fractions = {0};
    for (size_t i = 0; i < window->samples.count; i++) {
        const struct window_sample *sample = &window->samples.items[i];
        if (sample->type != type || (period > 0 && sample->value % period == 0))
            continue;
        struct fraction *fraction = period > 0 ? array_push(&fractions) : NULL;
        if (!fraction) {
            free(fractions.items);
            return period > 0 ? -ENOMEM : -EINVAL;
        }
        *fraction = (struct fraction){(uint64_t)sample->thread << 32 | sample->stack, i};
    }
    if (!fractions.count)
        return 0;

    /* In order of time, two stacks that take turns could hand all their remainders to one of them. */
    qsort(fractions.items, fractions.count, sizeof(*fractions.items), compare_fractions);
    uint64_t seed = window->number * SEEDS_PER_WINDOW + type;
    int64_t carry = (int64_t)(hash64(window->run_id, sizeof(window->run_id), seed) % (uint64_t)period);
    for (size_t i = 0; i < fractions.count; i++) {
        struct window_sample *sample = &window->samples.items[fractions.items[i].index];
        int64_t owed = window_sum(sample->value, carry);
        carry = owed % period;
        sample->value = owed - carry;
    }
    free(fractions.items);
    return 0;
}

int window_round(struct window *window)
{
    int error = round_type(window, SAMPLE_CPU, window->cpu_period);
    if (!error)
        error = round_type(window, SAMPLE_WALL, window->wall_period);

    size_t kept = 0;
    for (size_t i = 0; i < window->samples.count; i++) {
        if (window->samples.items[i].value || window->samples.items[i].count)
            window->samples.items[kept++] = window->samples.items[i];
    }
    window->samples.count = kept;
    return error;
}

bool window_is_rounded(const struct window *window)
{
    for (size_t i = 0; i < window->samples.count; i++) {
        const struct window_sample *sample = &window->samples.items[i];
        if (sample->type != SAMPLE_CPU && sample->type != SAMPLE_WALL)
            continue;
        int64_t period = sample->type == SAMPLE_CPU ? window->cpu_period : window->wall_period;
        if (period <= 0 || sample->value % period != 0)
            return false;
    }
    return true;
}
