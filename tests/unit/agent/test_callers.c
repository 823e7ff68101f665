#include "agent/base/mix.h"
#include "agent/sources/native/callers.h"
#include "base/clock.h"
#include "tests/unit/agent/unit.h"

enum {
    RATE = 8,
    BLOCK = 16 << 10,
    BUSY_CALLERS = 60,
    TURNS = 5000,
};

#define TURN_NS NS_PER_MS

/* Return: the weight to record, or 0. */
static uint64_t take_block(uint64_t site, uint64_t now)
{
    struct throttle *throttle = callers_throttle(mix(mix(1, site), 2));

    return throttle_pick(throttle, BLOCK, throttle_pace(throttle, now), now);
}

TEST(quiet_callers_keep_every_block_while_busy_ones_keep_to_the_rate)
{
    uint64_t samples[BUSY_CALLERS] = {0}, bytes[BUSY_CALLERS] = {0};

    callers_configure(RATE, BLOCK);
    for (uint64_t turn = 0; turn < TURNS; turn++) {
        const uint64_t now = NS_PER_S + turn * TURN_NS;

        for (uint64_t site = 0; site < BUSY_CALLERS; site++) {
            const uint64_t weight = take_block(site, now);

            samples[site] += weight != 0;
            bytes[site] += weight;
        }
        /* Ten times as many as there are throttles. */
        assert_int_equal(take_block(BUSY_CALLERS + turn, now), BLOCK);
    }
    for (size_t site = 0; site < BUSY_CALLERS; site++) {
        /* Each of the seven doublings of the threshold adds a sample. */
        assert_near(samples[site], RATE * 5 + 7, 0.1);
        assert_near(bytes[site], TURNS * BLOCK, 0.1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quiet_callers_keep_every_block_while_busy_ones_keep_to_the_rate),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
