#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "cli/common/page/model.h"
#include "lib/window/period.h"
#include "tests/unit/window_fixture.h"

#define SECOND (1000 * FIXTURE_MS)

/* Of the slots that start in the period. */
static int64_t total(const struct slots *slots, uint32_t series, int64_t from, int64_t until)
{
    double sum = 0.5;
    for (uint32_t id = 1; id <= slots->cells.count; id++) {
        const struct cell *cell = intern_key(&slots->cells, id);
        int64_t start = cell->slot * slots->step * 1000;
        if (cell->series == series && start >= from && start < until)
            sum += slots->amounts.items[id - 1];
    }
    return (int64_t)sum;
}

static void slots_widen_for_a_day_and_keep_sums_and_peaks(void **state)
{
    (void)state;
    struct slots slots = {0};
    for (int64_t second = 0; second < 86400; second += 10) {
        int64_t time = FIXTURE_START + second * SECOND;
        slots_spread(&slots, (struct cell){.series = SERIES_GC}, time, 10 * SECOND, 1000);
        slots_spread(&slots, (struct cell){.series = SERIES_HEAP}, time, 0, (double)second);
    }
    assert_false(slots.failed);
    assert_int_equal(slots.step * 1000, 300 * SECOND);
    assert_int_equal(total(&slots, SERIES_GC, 0, INT64_MAX), 8640 * 1000);
    assert_int_equal(total(&slots, SERIES_GC, 0, FIXTURE_START + 1), 30 * 1000);
    assert_int_equal(total(&slots, SERIES_HEAP, 0, FIXTURE_START + 1), 290);
    slots_release(&slots);
}

static void each_slot_has_the_wall_time_that_its_period_selects(void **state)
{
    (void)state;
    struct window *window = fixture_empty_window();
    const int64_t step = 100 * FIXTURE_MS;
    for (int64_t count = 1; count <= 12; count++) {
        struct window_sample run = {.type = SAMPLE_WALL,
                                    .time = FIXTURE_START + count * 25 * FIXTURE_MS,
                                    .extent = (count - 1) * 130 * FIXTURE_MS,
                                    .value = count * window->wall_period};
        struct slots slots = {0};
        slots_add_sample(&slots, (struct cell){.series = SERIES_FIRST_PROFILE}, window, &run);
        for (int64_t from = FIXTURE_START; from < FIXTURE_START + 2 * SECOND; from += step) {
            struct window_sample part = run;
            int64_t selected = window_narrow_sample(window, &part, from, from + step - 1) ? part.value : 0;
            assert_int_equal(total(&slots, SERIES_FIRST_PROFILE, from, from + step), selected);
        }
        assert_int_equal(total(&slots, SERIES_FIRST_PROFILE, 0, INT64_MAX), run.value);
        slots_release(&slots);
    }
    window_free(window);
}

static void add_reading(struct model *model, uint8_t run, int64_t second, int64_t throttled)
{
    struct window *window = fixture_empty_window();
    struct window_event event = {.type = event_type_find(EVENT_CONTAINER_THROTTLING),
                                 .time = FIXTURE_START + second * SECOND};
    window->run_id[0] = run;
    window_add_event(window, &event, (const union window_value[]){{0}, {0}, {throttled}});
    assert_int_equal(model_add_window(model, window), 0);
    window_free(window);
}

static void throttling_is_the_growth_of_each_runs_total(void **state)
{
    (void)state;
    struct model model = {0};
    add_reading(&model, 1, 1, 5000);
    add_reading(&model, 2, 2, 90000);
    add_reading(&model, 1, 3, 5400);
    add_reading(&model, 2, 4, 90000);
    assert_int_equal(total(&model.slots, SERIES_THROTTLING, 0, INT64_MAX), 400);
    assert_int_equal(total(&model.slots, SERIES_THROTTLING, 0, FIXTURE_START + 2 * SECOND), 200);
    model_release(&model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(slots_widen_for_a_day_and_keep_sums_and_peaks),
        cmocka_unit_test(each_slot_has_the_wall_time_that_its_period_selects),
        cmocka_unit_test(throttling_is_the_growth_of_each_runs_total),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
