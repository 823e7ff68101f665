/* The budget's slowdown, in a loop with a process whose cost follows it. */
#include "agent/sample/budget.h"
#include "base/clock.h"
#include "tests/unit/agent/unit.h"

#define ALLOWED_CPUS 0.02

struct process {
    struct budget budget;
    struct budget_reading reading;
};

static struct process process_new(void)
{
    return (struct process){
        .reading = {.elapsed_ns = NS_PER_S, .window_ns = 60 * NS_PER_S, .allowed_cpus = ALLOWED_CPUS, .slowdown = 1}};
}

/* The costs are in budgets, as they would be with no slowdown. Return: the slowdown afterwards. */
static double run(struct process *process, int seconds, double agent, double exporter, double traps)
{
    struct budget_reading *reading = &process->reading;

    for (int i = 0; i < seconds; i++) {
        reading->agent_ns += (uint64_t)(agent * ALLOWED_CPUS * NS_PER_S / reading->slowdown);
        reading->exporter_ns += (uint64_t)(exporter * ALLOWED_CPUS * NS_PER_S / reading->slowdown);
        reading->traps_ns += (uint64_t)(traps * ALLOWED_CPUS * NS_PER_S);
        reading->slowdown = budget_weigh(&process->budget, reading);
    }
    return reading->slowdown;
}

TEST(within_the_budget_nothing_is_slowed)
{
    struct process process = process_new();

    for (int i = 0; i < 300; i++)
        assert_near(run(&process, 1, 0.6, 0.3, 0), 1, 0);
}

TEST(the_slowdown_settles_where_the_cost_meets_the_budget_and_ends_with_the_load)
{
    struct process process = process_new();

    assert_near(run(&process, 20, 5, 0, 0), 5, 0.01);
    assert_near(run(&process, 400, 5, 3, 0), 8, 0.01);
    assert_near(run(&process, 200, 0.1, 0.1, 0), 1, 0);
}

TEST(the_exporters_burst_is_spread_over_a_window)
{
    struct process exporting = process_new(), sampling = process_new();

    assert_near(run(&exporting, 1, 0, 30, 0), 1, 0);
    assert_true(run(&sampling, 1, 30, 0, 0) > 5);
}

TEST(traps_take_their_part_of_the_budget_but_at_most_half)
{
    struct process process = process_new();

    assert_near(run(&process, 40, 3, 0, 0.25), 4, 0.01);
    assert_near(run(&process, 40, 3, 0, 10), 6, 0.01);
}

TEST(the_slowdown_has_a_limit)
{
    struct process process = process_new();

    assert_near(run(&process, 20, 1000, 0, 0), BUDGET_MOST_SLOWDOWN, 0);
}

/* Each costs `budgets` of what one window's time allows. Return: the stretch afterwards. */
static uint32_t seal(struct process *process, int windows, double budgets)
{
    struct budget_reading *reading = &process->reading;

    for (int i = 0; i < windows; i++) {
        reading->exporter_ns += (uint64_t)(budgets * ALLOWED_CPUS * (double)reading->window_ns);
        reading->windows++;
        (void)budget_stretch(&process->budget, reading);
    }
    return budget_stretch(&process->budget, reading);
}

TEST(windows_lengthen_while_they_would_take_over_half_of_the_budget)
{
    struct process process = process_new();

    assert_int_equal(seal(&process, 0, 0), 1);
    assert_int_equal(seal(&process, 3, 100), 1);
    assert_int_equal(seal(&process, 1, 100), 4);
    assert_int_equal(seal(&process, 20, 0.45), 1);
    assert_int_equal(seal(&process, 10, 0.55), 2);
    assert_int_equal(seal(&process, 10, 1.4), 3);
    assert_int_equal(seal(&process, 10, 100), 4);
    assert_int_equal(seal(&process, 10, 0.1), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(within_the_budget_nothing_is_slowed),
        cmocka_unit_test(the_slowdown_settles_where_the_cost_meets_the_budget_and_ends_with_the_load),
        cmocka_unit_test(the_exporters_burst_is_spread_over_a_window),
        cmocka_unit_test(traps_take_their_part_of_the_budget_but_at_most_half),
        cmocka_unit_test(the_slowdown_has_a_limit),
        cmocka_unit_test(windows_lengthen_while_they_would_take_over_half_of_the_budget),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
