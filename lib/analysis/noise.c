#include "lib/analysis/noise.h"

#include <math.h>
#include <stdlib.h>

enum {
    WINDOWS_FOR_SCATTER = 8,
};

/* The variance of an amount over its mean. For Poisson samples of one weight, it is that weight. */
static double dispersion(const struct observed *side)
{
    const struct amount *amount = &side->amount;
    double weight = amount->squares / amount->value;
    if (side->windows < WINDOWS_FOR_SCATTER)
        return weight;
    double rate = amount->value / side->exposure;
    return fmax(weight, (amount->window_squares - rate * amount->value) / (double)(side->windows - 1) / rate);
}

static double deviance(double seen, double expected)
{
    return seen > 0 ? 2 * seen * log(seen / expected) : 0;
}

double noise_score(const struct observed *before, const struct observed *after)
{
    double a = before->amount.value;
    double b = after->amount.value;
    if (before->exposure <= 0 || after->exposure <= 0 || a + b <= 0)
        return 0;
    double early = before->exposure / (before->exposure + after->exposure);
    /* The shorter side has more of the noise. */
    double scale = (1 - early) * dispersion(a > 0 ? before : after) + early * dispersion(b > 0 ? after : before);
    double ratio = deviance(a, (a + b) * early) + deviance(b, (a + b) * (1 - early));
    return scale > 0 && ratio > 0 ? copysign(sqrt(ratio / scale), b * early - a * (1 - early)) : 0;
}

double noise_chance(double score)
{
    return erfc(fabs(score) / M_SQRT2);
}

static int smaller_first(const void *left, const void *right)
{
    return COMPARE(*(const double *)left, *(const double *)right);
}

double noise_limit(double *chances, size_t count, double risk)
{
    qsort(chances, count, sizeof(*chances), smaller_first);
    size_t passed = 0;
    while (passed < count && chances[passed] <= risk / (double)(count - passed))
        passed++;
    return passed ? chances[passed - 1] : -1;
}
