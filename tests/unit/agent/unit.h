/* What the tests of the agent's logic share. */
#pragma once

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

/* Fails unless `actual` is within that share of `expected`. */
#define assert_near(actual, expected, share)                                                 \
    do {                                                                                     \
        const double is = (double)(actual), wanted = (double)(expected);                     \
        if (!(fabs(is - wanted) <= wanted * (share)))                                        \
            fail_msg("%s is %g, not within %g of %g", #actual, is, (double)(share), wanted); \
    } while (0)

/* Uniform in [0, 1), and the same in each run. */
static inline double uniform(void)
{
    static unsigned short seed[3] = {1, 2, 3};

    return erand48(seed);
}

static inline double exponential(double mean)
{
    return -mean * log(1 - uniform());
}
