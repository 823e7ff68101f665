#include "lib/analysis/hot_code.h"

#include <math.h>

#include "lib/analysis/noise.h"

#define RISK 0.01
#define LEAST_GROWTH 1.25
#define GROWTH_OF_WHOLE 1.5

static double score(struct amount from, double exposure_before, struct amount to, double exposure_after)
{
    return noise_score(&(struct observed){from, exposure_before, 0}, &(struct observed){to, exposure_after, 0});
}

static struct amount rest_of(const struct tally *tally, const struct amount *part)
{
    return (struct amount){.value = tally->all.value - part->value, .squares = tally->all.squares - part->squares};
}

/* A busy machine moves CPU time or the time spent runnable, but only more work raises both. */
static bool all_grew(const struct ledger *before, const struct ledger *period)
{
    double scale = GROWTH_OF_WHOLE * period->code.seconds / before->code.seconds;
    return period->code.all.value >= scale * before->code.all.value && period->running_ns >= scale * before->running_ns;
}

double hot_code_excess(const struct ledger *before, const struct ledger *period, const char *method)
{
    const struct tally *early = &before->code;
    const struct tally *late = &period->code;
    struct amount from = tally_find(early, method)->total;
    struct amount to = tally_find(late, method)->total;
    double expected = from.value * late->seconds / early->seconds;
    double certainty = score(from, early->seconds, to, late->seconds);
    if (from.value > 0 && !all_grew(before, period)) {
        struct amount rest_from = rest_of(early, &from);
        struct amount rest_to = rest_of(late, &to);
        if (rest_from.value <= 0)
            return 0;
        expected = fmax(expected, from.value * rest_to.value / rest_from.value);
        certainty = fmin(certainty, hypot(score(from, early->all.value, to, late->all.value),
                                          score(rest_from, early->all.value, rest_to, late->all.value)));
    }
    if (to.value < LEAST_GROWTH * expected || noise_chance(certainty) * (double)late->rows.count > RISK)
        return 0;
    return (to.value - expected) / 1e9 / late->seconds;
}
