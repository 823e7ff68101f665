/* What a throttle keeps adds up to what it was offered, at the rate that was set. */
#include "agent/sample/throttle.h"
#include "base/clock.h"
#include "tests/unit/agent/unit.h"

struct tally {
    double offered, kept, samples;
};

static void offer(struct throttle *throttle, uint64_t weight, uint64_t now, struct tally *tally)
{
    const uint64_t kept = throttle_pick(throttle, weight, throttle_pace(throttle, now), now);

    tally->offered += (double)weight;
    tally->kept += (double)kept;
    tally->samples += kept != 0;
}

static void set_rate(struct throttle *throttle, uint64_t rate)
{
    throttle_set(throttle, &(struct conf_throttle){.kind = CONF_THROTTLE_RATE, .value = rate});
}

/* A throttle's address seeds its choices and differs from run to run, so the bounds hold for any seed. */
TEST(a_threshold_keeps_the_heavy_as_they_are_and_the_total_of_the_light)
{
    struct throttle throttle = {.unit = 1, .setting = 1000};
    struct tally tally = {0};

    assert_int_equal(throttle_pick(&throttle, 1234, throttle_pace(&throttle, 0), 0), 1234);
    for (int i = 0; i < 100000; i++)
        offer(&throttle, (uint64_t)(uniform() * 100), 0, &tally);
    assert_true(fabs(tally.kept - tally.offered) <= 1001);
    /* About one sample in a thousand passes two winning points, and weighs twice the threshold. */
    assert_in_range((uint64_t)tally.samples, (uint64_t)(0.995 * tally.kept / 1000), (uint64_t)(tally.kept / 1000));
}

TEST(a_site_that_comes_in_step_with_the_threshold_gets_its_share)
{
    struct throttle throttle = {.unit = 1, .setting = 400};
    struct tally sites[4] = {0};

    for (int i = 0; i < 400000; i++)
        offer(&throttle, 100, 0, &sites[i % 4]);
    for (int i = 0; i < 4; i++)
        assert_near(sites[i].kept, sites[i].offered, 0.04);
}

TEST(a_rate_is_held_and_the_total_is_kept)
{
    for (uint64_t gap = 100 * NS_PER_US; gap <= NS_PER_MS; gap *= 10) {
        struct throttle throttle = {.unit = 16};
        struct tally tally = {0};

        set_rate(&throttle, 100);
        for (uint64_t now = 0; now < 60 * NS_PER_S; now += gap)
            offer(&throttle, 1 + (uint64_t)exponential(5000), now, &tally);
        assert_near(tally.samples, 100 * 60, 0.02);
        assert_near(tally.kept, tally.offered, 0.02);
    }
}

TEST(below_the_rate_all_is_kept)
{
    struct throttle throttle = {.unit = 1000};
    struct tally tally = {0};

    set_rate(&throttle, 100);
    for (uint64_t i = 0; i < 500; i++)
        offer(&throttle, 3, i * 20 * NS_PER_MS, &tally);
    assert_near(tally.samples, 500, 0);
    assert_near(tally.kept, 1500, 0);
}

TEST(bursts_keep_their_weight_in_few_samples)
{
    struct throttle throttle = {.unit = 16};
    struct tally tally = {0};

    set_rate(&throttle, 100);
    for (uint64_t burst = 0; burst < 400; burst++)
        for (int i = 0; i < 2000; i++)
            offer(&throttle, 64, burst * 10 * NS_PER_S, &tally);
    assert_near(tally.kept, tally.offered, 0.04);
    assert_true(tally.samples < 400 * 100);
}

TEST(counts_are_rounded_without_bias)
{
    uint64_t total = 0;

    for (uint64_t seed = 0; seed < 100000; seed++)
        total += throttle_count(130, 100, seed);
    assert_near(total, 130000, 0.005);
    assert_int_equal(throttle_count(5, 100, 1), 1);
    assert_int_equal(throttle_count(5, 0, 1), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_threshold_keeps_the_heavy_as_they_are_and_the_total_of_the_light),
        cmocka_unit_test(a_site_that_comes_in_step_with_the_threshold_gets_its_share),
        cmocka_unit_test(a_rate_is_held_and_the_total_is_kept),
        cmocka_unit_test(below_the_rate_all_is_kept),
        cmocka_unit_test(bursts_keep_their_weight_in_few_samples),
        cmocka_unit_test(counts_are_rounded_without_bias),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
