/* Phases spread more evenly than chance would, from wherever they start. */
#include "agent/sources/cpu/phase.h"
#include "tests/unit/agent/unit.h"

enum {
    STARTS = 100,
    DRAWS = 10000,
    PARTS = 10,
};

static struct phases phases_new(uint64_t step)
{
    return (struct phases){step, (uint64_t)(uniform() * 0x1p64)};
}

/* Independent draws would be off by 30 in a part, as a rule. */
TEST(each_part_of_a_period_gets_its_share_of_the_draws)
{
    for (int start = 0; start < STARTS; start++) {
        struct phases phases = phases_new(start % 2 ? PHASE_STEP_GOLDEN : PHASE_STEP_ROOT_2);
        int counts[PARTS] = {0};

        for (int i = 0; i < DRAWS; i++) {
            const uint64_t phase = phase_below(&phases, PARTS * NS_PER_MS);

            assert_true(phase < PARTS * NS_PER_MS);
            counts[phase / NS_PER_MS]++;
        }
        for (int part = 0; part < PARTS; part++)
            assert_in_range(counts[part], DRAWS / PARTS - 6, DRAWS / PARTS + 6);
    }
}

TEST(two_sequences_about_one_thread_are_independent)
{
    for (int start = 0; start < STARTS; start++) {
        struct phases points = phases_new(PHASE_STEP_GOLDEN), draws = phases_new(PHASE_STEP_ROOT_2);
        int both = 0;

        for (int i = 0; i < DRAWS; i++) {
            const bool early = phase_below(&points, 100) < 50, drawn = phase_below(&draws, 100) < 40;

            both += early && drawn;
        }
        assert_near(both, DRAWS * 0.5 * 0.4, 0.02);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_part_of_a_period_gets_its_share_of_the_draws),
        cmocka_unit_test(two_sequences_about_one_thread_are_independent),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
