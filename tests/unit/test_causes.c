/* The rules of explain, on made-up windows. */
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#include "lib/analysis/causes.h"
#include "tests/unit/window_fixture.h"

#define SECOND (1000 * FIXTURE_MS)
#define PERIOD (10 * FIXTURE_MS)

static void add_cpu(struct window *window, const char *frames, int periods)
{
    fixture_add_samples(window, SAMPLE_CPU, THREAD_UNKNOWN, frames, PERIOD, periods);
}

static void add_wall(struct window *window, enum thread_state state, const char *frames, int seconds)
{
    fixture_add_samples(window, SAMPLE_WALL, state, frames, window->wall_period, 10 * seconds);
}

/* 15 s of a service that gets `cpu` times its usual CPU time while it wants to run all along. */
static struct window *steady_window(int cpu)
{
    struct window *window = fixture_empty_window();
    add_cpu(window, "app/Main.run;app/Shop.browse", 200 * cpu);
    add_cpu(window, "app/Main.run;app/Shop.pay", 100 * cpu);
    add_wall(window, THREAD_RUNNING, "app/Main.run;app/Shop.browse", 15);
    add_wall(window, THREAD_NATIVE, "app/Main.run;app/Db.query;java/net/Socket.read", 3);
    fixture_add_event(window, EVENT_GC_PHASE_PAUSE, 20 * FIXTURE_MS, "", 0);
    fixture_add_event(window, EVENT_CONTAINER_THROTTLING, 0, "cpuThrottledTime", 900 * SECOND);
    return window;
}

enum {
    WINDOWS = 40,
};

/* Adds to window `number` of a JVM's life. */
typedef void planter(struct window *window, int number);

struct answer {
    struct inquiry *inquiry;
    struct causes causes;
};

static int64_t start_of(int number)
{
    return FIXTURE_START + number * 15 * SECOND;
}

/* `expected` has a blank after each cause, and a ~ before a symptom. */
static void conclude(struct answer *answer, const char *expected)
{
    struct buffer names = {0};
    assert_int_equal(inquiry_causes(answer->inquiry, &answer->causes), 0);
    for (size_t i = 0; i < answer->causes.count; i++)
        buffer_printf(&names, "%s%s ", answer->causes.list[i].symptom_of ? "~" : "", answer->causes.list[i].name);
    assert_string_equal(buffer_text(&names), expected);
    buffer_release(&names);
}

static void release(struct answer *answer)
{
    causes_release(&answer->causes);
    inquiry_free(answer->inquiry);
}

/* Sets the window against a steady one, and frees it. */
static void assert_causes(struct window *window, const char *expected)
{
    struct answer answer = {.inquiry = inquiry_new(&(struct question){.has_fixed_baseline = true})};
    struct window *steady = steady_window(1);
    assert_int_equal(inquiry_add_baseline(answer.inquiry, steady), 0);
    assert_int_equal(inquiry_add(answer.inquiry, window), 0);
    conclude(&answer, expected);
    release(&answer);
    window_free(steady);
    window_free(window);
}

/* Asks about the last minute of ten, and checks the first cause's method and the window in which it began. */
static struct answer ask(planter *plant, const char *expected, const char *method, int onset)
{
    const struct question question = {.period = {start_of(WINDOWS - 4), 0}, .before = start_of(WINDOWS - 8)};
    struct answer answer = {.inquiry = inquiry_new(&question)};
    for (int number = 0; number < WINDOWS; number++) {
        struct window *window = fixture_empty_window();
        window->start = start_of(number);
        window->end = start_of(number + 1);
        add_cpu(window, "app/Main.run;app/Shop.browse", 20);
        plant(window, number);
        assert_int_equal(inquiry_add(answer.inquiry, window), 0);
        window_free(window);
    }
    conclude(&answer, expected);
    if (method) {
        assert_string_equal(answer.causes.list[0].method, method);
        assert_in_range(answer.causes.list[0].since, start_of(onset) - SECOND, start_of(onset + 1));
        assert_int_equal(answer.causes.list[0].absent_until != 0, onset > 0);
    }
    return answer;
}

static void assert_story(planter *plant, const char *expected, const char *method, int onset)
{
    struct answer answer = ask(plant, expected, method, onset);
    release(&answer);
}

#define REQUEST "jakarta/servlet/http/HttpServlet.service;"

/* So many waits of that length, each on a thread of its own. */
static void add_waits(struct window *window, enum thread_state state, const char *frames, int64_t length, int count)
{
    fixture_add_samples(window, SAMPLE_WALL, state, frames, length, count);
    for (size_t i = window->samples.count - (size_t)count; i < window->samples.count; i++)
        window->samples.items[i].extent = length - window->wall_period;
}

static void add_traffic(struct window *window, int times)
{
    static const char *const methods[] = {"a/A.a", "a/B.b", "a/C.c", "a/D.d", "a/E.e"};
    for (size_t i = 0; i < COUNT_OF(methods); i++)
        fixture_add_samples(window, SAMPLE_ALLOC, THREAD_UNKNOWN, methods[i], 1 << 19, 20 * times);
}

static void plant_hot_code(struct window *window, int number)
{
    add_cpu(window, "app/Main.run;app/Shop.report;java/util/ArrayList.indexOf", number >= 10 ? 600 : 5);
}

static void plant_stuck_requests(struct window *window, int number)
{
    (void)number;
    add_waits(window, THREAD_NATIVE, REQUEST "app/Shop.pay;java/net/Socket.read", 15 * SECOND, 12);
    add_waits(window, THREAD_PARKED, "org/apache/tomcat/util/threads/ThreadPoolExecutor.getTask;jdk/Unsafe.park",
              15 * SECOND, 100);
}

static void trouble_is_found_however_long_it_has_lasted(void **state)
{
    (void)state;
    assert_story(plant_hot_code, "hot_code ", "app.Shop.report", 10);
    assert_story(plant_stuck_requests, "blocking ", "app.Shop.pay", 0);
}

static void plant_traffic(struct window *window, int number)
{
    const int times = number >= 10 ? 8 : 1;
    add_traffic(window, times);
    add_cpu(window, REQUEST "app/Shop.pay", 100 * times);
    add_waits(window, THREAD_NATIVE, REQUEST "app/Shop.pay;java/net/Socket.read", 100 * FIXTURE_MS, 50 * times);
    fixture_add_samples(window, SAMPLE_EXCEPTIONS, THREAD_UNKNOWN, REQUEST "app/Shop.pay", 1, 30 * times);
}

static void plant_slower_calls(struct window *window, int number)
{
    add_traffic(window, 1);
    add_waits(window, THREAD_NATIVE, REQUEST "app/Shop.pay;java/net/Socket.read", 100 * FIXTURE_MS,
              number >= 10 ? 400 : 50);
}

static void more_short_waits_count_only_without_more_traffic(void **state)
{
    (void)state;
    assert_story(plant_traffic, "", NULL, 0);
    assert_story(plant_slower_calls, "blocking ", "app.Shop.pay", 10);
}

static void plant_rare_long_call(struct window *window, int number)
{
    add_waits(window, THREAD_NATIVE, REQUEST "app/Shop.pay;app/Shop.rate;java/net/Socket.read", 100 * FIXTURE_MS,
              number >= 36 ? 75 : 15);
    add_waits(window, THREAD_NATIVE, REQUEST "app/Shop.pay;app/Shop.tax;java/net/Socket.read", 1200 * FIXTURE_MS,
              number >= 36 ? 2 : 0);
}

static void few_long_waits_go_before_many_short_ones(void **state)
{
    (void)state;
    assert_story(plant_rare_long_call, "blocking ", "app.Shop.tax", 36);
}

static void add_live(struct window *window, int64_t bytes)
{
    fixture_add_samples(window, SAMPLE_LIVE, THREAD_UNKNOWN, "app/Main.run;app/Cache.put", bytes, 1);
    fixture_add_event(window, EVENT_GC_PHASE_PAUSE, FIXTURE_MS, "", 0);
    fixture_add_event(window, EVENT_GC_HEAP_CONFIGURATION, 0, "maxSize", 1000 << 20);
}

static void plant_leak(struct window *window, int number)
{
    add_live(window, (1 + (number > 19 ? number - 19 : 0) * 15) << 20);
}

static void plant_cache(struct window *window, int number)
{
    add_live(window, (1 + (number < 30 ? number : 30) * 15) << 20);
}

static void plant_old_garbage(struct window *window, int number)
{
    add_live(window, (1 + number % 20 * 15) << 20);
}

static void a_leak_has_a_rate_and_is_no_cache_or_garbage(void **state)
{
    (void)state;
    struct answer answer = ask(plant_leak, "heap_leak ", "app.Cache.put", 19);
    assert_float_equal(answer.causes.list[0].growth, (1 << 20), 1);
    assert_float_equal(answer.causes.list[0].seconds_left, 699, 1);
    release(&answer);
    assert_story(plant_cache, "", NULL, 0);
    assert_story(plant_old_garbage, "", NULL, 0);
}

static void plant_pool(struct window *window, int number)
{
    const int on = number >= 10;
    add_waits(window, THREAD_PARKED, REQUEST "app/Shop.pay;com/zaxxer/Bag.borrow;jdk/Unsafe.park", 5 * SECOND, on * 60);
    add_waits(window, THREAD_NATIVE, REQUEST "app/Report.export;org/h2/Db.run;java/net/Socket.read", 5 * SECOND,
              on * 12);
    add_waits(window, THREAD_SLEEPING, "app/Timer.run;java/lang/Thread.sleep", 15 * SECOND, 8);
}

static void a_dry_pool_is_blamed_on_those_who_have_its_connections(void **state)
{
    (void)state;
    struct answer answer = ask(plant_pool, "blocking ", "app.Report.export", 10);
    assert_int_equal(answer.causes.list[0].evidence_count, 2);
    assert_true(answer.causes.list[0].evidence[1].is_effect);
    release(&answer);
}

static void threads_stalled_by_a_full_heap_wait_for_no_lock(void **state)
{
    (void)state;
    struct window *window = steady_window(1);
    fixture_add_event(window, EVENT_GC_PHASE_PAUSE, 12 * SECOND, "", 0);
    add_waits(window, THREAD_BLOCKED, REQUEST "app/Shop.pay", 15 * SECOND, 50);
    assert_causes(window, "gc ");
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
    fixture_add_event(window, EVENT_CONTAINER_THROTTLING, 0, "cpuThrottledTime", 912 * SECOND);
    add_cpu(window, "compiler", 900);
    add_cpu(window, "app/Main.run;app/Shop.report", 200);
    add_waits(window, THREAD_NATIVE, REQUEST "app/Bank.ask;java/net/Socket.read", SECOND, 6);
    add_waits(window, THREAD_PARKED, "app/Till.open;java/util/concurrent/locks/ReentrantLock.lock;jdk/Unsafe.park",
              SECOND, 45);
    assert_causes(window, "lock throttling compilation blocking hot_code ");
}

static void a_pause_outranks_what_comes_with_it(void **state)
{
    (void)state;
    struct window *window = steady_window(1);
    fixture_add_event(window, EVENT_GC_PHASE_PAUSE, 6 * SECOND, "", 0);
    add_wall(window, THREAD_BLOCKED, "app/Main.run;app/Shop.pay", 30);
    add_cpu(window, "app/Main.run;app/Shop.allocate", 800);
    assert_causes(window, "gc ~hot_code ");
}

static void one_long_pause_stands_out_whatever_its_share(void **state)
{
    (void)state;
    struct window *window = steady_window(1);
    /* As the JDK records it: the event's duration is the time to reach the safepoint. */
    fixture_add_event(window, EVENT_SAFEPOINT_BEGIN, 600 * FIXTURE_MS, "", 0);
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
    assert_int_equal(ledger_add(&ledger, window, ROLE_PERIOD), 0);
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
    assert_int_equal(ledger_add(&ledger, window, ROLE_PERIOD), 0);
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(trouble_is_found_however_long_it_has_lasted),
        cmocka_unit_test(more_short_waits_count_only_without_more_traffic),
        cmocka_unit_test(few_long_waits_go_before_many_short_ones),
        cmocka_unit_test(a_leak_has_a_rate_and_is_no_cache_or_garbage),
        cmocka_unit_test(a_dry_pool_is_blamed_on_those_who_have_its_connections),
        cmocka_unit_test(threads_stalled_by_a_full_heap_wait_for_no_lock),
        cmocka_unit_test(a_freer_machine_and_idle_threads_are_no_cause),
        cmocka_unit_test(more_work_all_over_is_hotter_code),
        cmocka_unit_test(causes_rank_by_the_time_that_they_cost),
        cmocka_unit_test(a_pause_outranks_what_comes_with_it),
        cmocka_unit_test(one_long_pause_stands_out_whatever_its_share),
        cmocka_unit_test(only_samples_count_as_lost_samples),
        cmocka_unit_test(the_switch_of_gc_events_wins_over_the_list),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
