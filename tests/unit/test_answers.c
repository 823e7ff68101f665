/* The statistics of diff and the filters' patterns, on made-up windows. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "lib/analysis/changes.h"
#include "lib/analysis/filter.h"
#include "lib/analysis/noise.h"
#include "tests/unit/window_fixture.h"

#define PERIOD (10 * FIXTURE_MS)

static void add_cpu(struct window *window, const char *frames, int periods)
{
    fixture_add_samples(window, SAMPLE_CPU, THREAD_UNKNOWN, frames, PERIOD, periods);
}

static int poisson(double mean)
{
    int count = 0;
    double time = -log(1 - drand48());
    for (; time < mean; count++)
        time -= log(1 - drand48());
    return count;
}

/* 200 methods of 4 to 800 samples a window. The first is `slowdown` times slower. */
static void fill_tally(struct tally *tally, int windows, double slowdown)
{
    while (windows-- > 0) {
        struct window *window = fixture_empty_window();
        for (int method = 1; method <= 200; method++) {
            char frames[64];
            snprintf(frames, sizeof(frames), "app/Main.run;app/Work.m%d", method);
            add_cpu(window, frames, poisson(800.0 / method * (method == 1 ? slowdown : 1)));
        }
        assert_int_equal(tally_add(tally, window), 0);
        window_free(window);
    }
}

/* Return: whether the first row is real, which must then be `expected` unless that is NULL. */
static bool finds_change(int windows_before, int windows_after, double slowdown, const char *expected)
{
    struct tally before = {0};
    struct tally after = {0};
    struct changes changes;
    fill_tally(&before, windows_before, 1);
    fill_tally(&after, windows_after, slowdown);
    assert_int_equal(changes_find(&before, &after, PER_SECOND, &changes), 0);
    const struct shift *first = change_shift(&changes.list.items[0]);
    bool real = first->real;
    if (real && expected) {
        assert_string_equal(changes.list.items[0].name, expected);
        assert_true(changes_exceeds(&changes, first, 0.05));
        assert_false(changes_exceeds(&changes, first, 0.4));
    }
    free(changes.list.items);
    tally_release(&before);
    tally_release(&after);
    return real;
}

static void many_unchanged_methods_seldom_raise_an_alarm(void **state)
{
    (void)state;
    srand48(1);
    int alarms = 0;
    for (int trial = 0; trial < 100; trial++)
        alarms += finds_change(1 + trial % 3, 1, 1, NULL);
    /* Without the correction, most trials would. */
    assert_in_range(alarms, 0, 3);
}

static void one_slower_method_among_many_is_found(void **state)
{
    (void)state;
    srand48(2);
    for (int trial = 0; trial < 5; trial++)
        assert_true(finds_change(9, 4, 1.2, "app.Work.m1"));
}

static void heavy_samples_and_uneven_windows_are_less_certain(void **state)
{
    (void)state;
    struct observed before = {{.value = 1000, .squares = 1000}, 10, 0};
    struct observed after = {{.value = 1200, .squares = 1200}, 10, 0};
    assert_float_equal(noise_score(&before, &after), 4.267, 0.001);
    assert_float_equal(noise_score(&after, &before), -4.267, 0.001);
    assert_float_equal(noise_chance(1.96), 0.05, 0.0001);

    /* Ten windows of a second, of 50 and 150 in turn. */
    struct observed uneven = {{1000, 1000, 5 * (50 * 50 + 150 * 150)}, 10, 10};
    assert_true(noise_score(&uneven, &after) < 1.2);
    before.amount.squares *= 4;
    after.amount.squares *= 4;
    assert_float_equal(noise_score(&before, &after), 4.267 / 2, 0.001);
}

static void holm_stops_at_the_first_failure(void **state)
{
    (void)state;
    assert_true(noise_limit((double[]){0.04, 0.016, 0.03, 0.01}, 4, 0.05) == 0.016);
    assert_true(noise_limit((double[]){0.02, 0.02, 0.02}, 3, 0.05) < 0);
}

static void recursion_counts_once(void **state)
{
    (void)state;
    struct tally tally = {0};
    struct window *window = fixture_empty_window();
    add_cpu(window, "a/T.walk;a/T.visit;a/T.walk", 3);
    add_cpu(window, "a/T.walk;a/T.visit", 1);
    assert_int_equal(tally_add(&tally, window), 0);
    assert_int_equal((int64_t)tally_find(&tally, "a.T.walk")->self.value, 3 * PERIOD);
    assert_int_equal((int64_t)tally_find(&tally, "a.T.walk")->total.value, 4 * PERIOD);
    window_free(window);
    tally_release(&tally);
}

static void patterns_match_any_part_of_a_name(void **state)
{
    (void)state;
    static const char *const matching[] = {"Map.put", "*", "java*put", "^java.", "put$", "^j*a*t$", "$Node"};
    static const char *const others[] = {"map", "^Hash", "Map$", "put*java", "^$", "putt"};
    for (size_t i = 0; i < COUNT_OF(matching); i++)
        assert_true(filter_matches(matching[i], "java.util.Outer$NodeMap.put"));
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_false(filter_matches(others[i], "java.util.Outer$NodeMap.put"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(many_unchanged_methods_seldom_raise_an_alarm),
        cmocka_unit_test(one_slower_method_among_many_is_found),
        cmocka_unit_test(heavy_samples_and_uneven_windows_are_less_certain),
        cmocka_unit_test(holm_stops_at_the_first_failure),
        cmocka_unit_test(recursion_counts_once),
        cmocka_unit_test(patterns_match_any_part_of_a_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
