#include "agent/base/long_walks.h"
#include "base/clock.h"
#include "tests/unit/agent/unit.h"

enum {
    NEVER = 1000
};

static const struct interrupted_at here = {.pc = 0x1000, .sp = 0x7000};

/* Samples a thread at one place until a sample is spared its walk. Return: the walks before that. */
static int walks_until_spared(struct long_walks *walks, uint64_t walk_us, uint64_t weight_us)
{
    int count = 0;

    for (; count < NEVER && !long_walks_hold(walks, here, weight_us * NS_PER_US); count++)
        long_walks_note(walks, here, walk_us * NS_PER_US, weight_us * NS_PER_US);
    return count;
}

static void a_thread_that_is_held_is_soon_let_go(void **state)
{
    (void)state;
    assert_int_equal(walks_until_spared(&(struct long_walks){0}, 326, 340), 2);
    assert_int_equal(walks_until_spared(&(struct long_walks){0}, 45, 105), 3);
    assert_int_equal(walks_until_spared(&(struct long_walks){0}, 5000, 5010), 6);
}

static void usual_walks_at_one_system_call_go_on(void **state)
{
    (void)state;
    assert_int_equal(walks_until_spared(&(struct long_walks){0}, 500, 10000), NEVER);
}

static void a_few_preempted_walks_do_not_take_a_default_sample(void **state)
{
    (void)state;
    assert_int_equal(walks_until_spared(&(struct long_walks){0}, 50000, 10000), 11);
}

static void only_a_light_sample_at_the_same_place_is_spared_and_only_one(void **state)
{
    (void)state;
    const uint64_t weight = 100 * NS_PER_US;
    struct long_walks walks = {0};

    walks_until_spared(&walks, 90, 100);
    assert_true(long_walks_hold(&walks, here, weight));
    assert_false(long_walks_hold(&walks, here, 50 * NS_PER_MS));
    assert_false(long_walks_hold(&walks, (struct interrupted_at){here.pc + 1, here.sp}, weight));
    assert_false(long_walks_hold(&walks, (struct interrupted_at){here.pc, here.sp + 16}, weight));
    long_walks_note(&walks, here, 0, weight);
    assert_false(long_walks_hold(&walks, here, weight));
}

static void walks_at_different_places_do_not_add_up(void **state)
{
    (void)state;
    struct long_walks walks = {0};

    for (uintptr_t i = 0; i < NEVER; i++) {
        const struct interrupted_at at = {here.pc + i / 2, here.sp};

        assert_false(long_walks_hold(&walks, at, 100 * NS_PER_US));
        long_walks_note(&walks, at, 90 * NS_PER_US, 100 * NS_PER_US);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_thread_that_is_held_is_soon_let_go),
        cmocka_unit_test(usual_walks_at_one_system_call_go_on),
        cmocka_unit_test(a_few_preempted_walks_do_not_take_a_default_sample),
        cmocka_unit_test(only_a_light_sample_at_the_same_place_is_spared_and_only_one),
        cmocka_unit_test(walks_at_different_places_do_not_add_up),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
