/* The statistics of diff, the ranking of explain, and the filters' patterns, on made-up windows. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "lib/analysis/causes.h"
#include "lib/analysis/changes.h"
#include "lib/analysis/filter.h"
#include "lib/analysis/noise.h"
#include "tests/unit/window_fixture.h"

#define SECOND (1000 * FIXTURE_MS)
#define PERIOD (10 * FIXTURE_MS)

static void add(struct window *window, enum sample_type type, enum thread_state state, const char *frames,
                int64_t value, int count)
{
    struct window_thread thread = {
        .java_id = 1, .java_name = window_add_string(window, strchr(frames, '/') ? "worker-1" : "C2 CompilerThread0")};
    struct window_sample sample = {.type = type,
                                   .state = state,
                                   .time = window->start,
                                   .value = value,
                                   .thread = window_add_thread(window, &thread)};
    sample.stack = strchr(frames, '/') ? fixture_stack(window, frames) : 0;
    while (count-- > 0)
        window_add_sample(window, &sample);
}

static void add_cpu(struct window *window, const char *frames, int periods)
{
    add(window, SAMPLE_CPU, THREAD_UNKNOWN, frames, PERIOD, periods);
}

static void add_wall(struct window *window, enum thread_state state, const char *frames, int seconds)
{
    add(window, SAMPLE_WALL, state, frames, SECOND, seconds);
}

static void add_event(struct window *window, enum event_type_id id, int64_t duration, const char *field, int64_t number)
{
    struct window_event event = {.type = event_type_find(id), .time = window->start, .duration = duration};
    const struct event_field *fields[EVENT_MAX_VALUES];
    union window_value values[EVENT_MAX_VALUES] = {0};
    for (size_t i = 0; i < event_type_flatten(event.type, fields); i++)
        values[i].number = strcmp(fields[i]->name, field) == 0 ? number : 0;
    window_add_event(window, &event, values);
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

/* 15 s of a service that gets `cpu` times its usual CPU time while it wants to run all along. */
static struct window *steady_window(int cpu)
{
    struct window *window = fixture_empty_window();
    add_cpu(window, "app/Main.run;app/Shop.browse", 200 * cpu);
    add_cpu(window, "app/Main.run;app/Shop.pay", 100 * cpu);
    add_wall(window, THREAD_RUNNING, "app/Main.run;app/Shop.browse", 15);
    add_wall(window, THREAD_NATIVE, "app/Main.run;app/Db.query;java/net/Socket.read", 3);
    add_event(window, EVENT_GC_PHASE_PAUSE, 20 * FIXTURE_MS, "", 0);
    add_event(window, EVENT_CONTAINER_THROTTLING, 0, "cpuThrottledTime", 900 * SECOND);
    return window;
}

/* Frees the window. `expected` has a blank after each cause. */
static void assert_causes(struct window *window, const char *expected)
{
    struct ledger before = {0};
    struct ledger period = {0};
    struct causes causes;
    struct window *steady = steady_window(1);
    assert_int_equal(ledger_add(&before, steady), 0);
    assert_int_equal(ledger_add(&period, window), 0);
    assert_int_equal(causes_rank(&before, &period, &causes), 0);
    struct buffer names = {0};
    for (size_t i = 0; i < causes.count; i++)
        buffer_printf(&names, "%s ", causes.list[i].name);
    assert_string_equal(buffer_text(&names), expected);
    buffer_release(&names);
    causes_release(&causes);
    ledger_release(&before);
    ledger_release(&period);
    window_free(steady);
    window_free(window);
}

static void a_freer_machine_and_idle_threads_are_no_cause(void **state)
{
    (void)state;
    struct window *window = steady_window(3);
    add_wall(window, THREAD_PARKED, "java/util/concurrent/ThreadPoolExecutor.getTask;jdk/Unsafe.park", 300);
    add_wall(window, THREAD_NATIVE, "app/Main.listen;java/net/ServerSocket.accept", 15);
    add_wall(window, THREAD_NATIVE, "app/Main.run;app/Db.query;java/net/Socket.read", 2);
    assert_causes(window, "");
}

static void more_work_all_over_is_hotter_code(void **state)
{
    (void)state;
    struct window *window = steady_window(3);
    add_wall(window, THREAD_RUNNING, "app/Main.run;app/Shop.browse", 30);
    assert_causes(window, "hot_code ");
}

static void causes_rank_by_the_time_that_they_cost(void **state)
{
    (void)state;
    struct window *window = steady_window(1);
    add_event(window, EVENT_CONTAINER_THROTTLING, 0, "cpuThrottledTime", 912 * SECOND);
    add_cpu(window, "compiler", 900);
    add_cpu(window, "app/Main.run;app/Shop.report", 300);
    add_wall(window, THREAD_PARKED, "app/Main.run;app/Pool.borrow;jdk/Unsafe.park", 6);
    add_wall(window, THREAD_PARKED, "app/Main.run;java/util/concurrent/locks/ReentrantLock.lock;jdk/Unsafe.park", 45);
    assert_causes(window, "lock throttling compilation blocking hot_code ");
}

static void a_pause_outranks_what_comes_with_it(void **state)
{
    (void)state;
    struct window *window = steady_window(1);
    add_event(window, EVENT_GC_PHASE_PAUSE, 6 * SECOND, "", 0);
    add_wall(window, THREAD_BLOCKED, "app/Main.run;app/Shop.pay", 30);
    add_cpu(window, "app/Main.run;app/Shop.allocate", 800);
    assert_causes(window, "gc hot_code ");
}

static void one_long_pause_stands_out_whatever_its_share(void **state)
{
    (void)state;
    struct window *window = steady_window(1);
    /* As the JDK records it: the event's duration is the time to reach the safepoint. */
    add_event(window, EVENT_SAFEPOINT_BEGIN, 600 * FIXTURE_MS, "", 0);
    assert_causes(window, "safepoint ");
}

static void only_samples_count_as_lost_samples(void **state)
{
    (void)state;
    struct ledger ledger = {0};
    struct window *window = fixture_empty_window();
    window_count(window, "lost.ring_full", 1);
    window_count(window, "lost.windows", 2);
    window_count(window, "lost.messages", 4);
    window_count(window, "lost.jfr_chunks", 8);
    window_count(window, "lost.log_lines", 16);
    assert_int_equal(ledger_add(&ledger, window), 0);
    assert_int_equal(ledger.lost_samples, 1);
    assert_int_equal(ledger.lost_windows, 2);
    assert_int_equal(ledger.lost_log_lines, 16);
    ledger_release(&ledger);
    window_free(window);
}

static bool knows_of_gc(const char *events, const char *gc_enabled)
{
    struct ledger ledger = {0};
    struct window *window = fixture_empty_window();
    window_set_setting(window, "events", events);
    window_set_setting(window, "gc.enabled", gc_enabled);
    assert_int_equal(ledger_add(&ledger, window), 0);
    bool known = ledger.has_events;
    ledger_release(&ledger);
    window_free(window);
    return known;
}

static void the_switch_of_gc_events_wins_over_the_list(void **state)
{
    (void)state;
    assert_true(knows_of_gc("gc+jvm", "auto"));
    assert_false(knows_of_gc("jvm", "auto"));
    assert_false(knows_of_gc("gc+jvm", "false"));
    assert_true(knows_of_gc("none", "true"));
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
        cmocka_unit_test(a_freer_machine_and_idle_threads_are_no_cause),
        cmocka_unit_test(more_work_all_over_is_hotter_code),
        cmocka_unit_test(causes_rank_by_the_time_that_they_cost),
        cmocka_unit_test(a_pause_outranks_what_comes_with_it),
        cmocka_unit_test(one_long_pause_stands_out_whatever_its_share),
        cmocka_unit_test(only_samples_count_as_lost_samples),
        cmocka_unit_test(the_switch_of_gc_events_wins_over_the_list),
        cmocka_unit_test(patterns_match_any_part_of_a_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
