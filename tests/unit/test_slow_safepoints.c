/* Who is blamed for a slow safepoint, and who is not. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "lib/drain/safepoints.h"

enum {
    START = 1000,
    PAUSE = 200,
};

static struct window *window;

static int open_window(void **state)
{
    (void)state;
    window = window_new();
    return window ? 0 : -1;
}

static int close_window(void **state)
{
    (void)state;
    window_free(window);
    return 0;
}

/* `native` may be NULL. */
static uint32_t stack_of(const char *native, const char *method, enum frame_kind kind)
{
    const uint32_t frames[] = {window_add_named_frame(window, native ? native : "", FRAME_NATIVE),
                               window_add_named_frame(window, method, kind)};

    return native ? window_add_stack(window, frames, 2) : window_add_stack(window, frames + 1, 1);
}

static uint32_t thread_of(int64_t id)
{
    return window_add_thread(window, &(struct window_thread){.os_id = id, .java_id = id});
}

static void sample(int64_t after, int64_t thread, uint32_t stack)
{
    window_add_sample(window, &(struct window_sample){.time = START + after,
                                                      .value = 1,
                                                      .count = 1,
                                                      .thread = thread_of(thread),
                                                      .stack = stack,
                                                      .type = SAMPLE_CPU});
}

/* Return: the id of the thread that is blamed, or 0. */
static int64_t explain(int64_t wait)
{
    const struct window_event begin = {
        .type = event_type_find(EVENT_SAFEPOINT_BEGIN), .time = START, .duration = PAUSE};
    union window_value values[EVENT_MAX_VALUES] = {0};

    values[SAFEPOINT_TIME_TO_SAFEPOINT].number = wait;
    values[SAFEPOINT_SLOW].number = true;
    window_add_event(window, &begin, values);
    safepoints_explain(window);
    assert_int_equal(window_status(window), 0);
    return window_thread(window, (uint32_t)window->values.items[SAFEPOINT_DELAYED_BY].number)->java_id;
}

static void test_the_last_to_arrive_is_blamed_with_its_usual_stack(void **state)
{
    const uint32_t loop = stack_of(NULL, "loop", FRAME_C2);

    (void)state;
    sample(10, 1, loop);
    sample(55, 2, stack_of(NULL, "early", FRAME_C2));
    sample(60, 1, loop);
    sample(90, 1, stack_of("block", "caller", FRAME_C2));
    sample(95, 3, stack_of("deflate", "deflateBytes", FRAME_JAVA_NATIVE));
    sample(96, 4, stack_of("spin", "start_thread", FRAME_NATIVE));
    sample(101, 5, loop);
    assert_int_equal(explain(100), 1);
    assert_int_equal(window->events.items[0].stack, loop);
}

static void test_a_native_method_inside_the_jvm_can_be_blamed(void **state)
{
    (void)state;
    sample(90, 1, stack_of("JVM_ArrayCopy", "arraycopy", FRAME_JAVA_NATIVE));
    assert_int_equal(explain(100), 1);
}

static void test_a_thread_seen_only_early_is_not_blamed(void **state)
{
    (void)state;
    sample(20, 1, stack_of(NULL, "loop", FRAME_C2));
    assert_int_equal(explain(100), 0);
}

static void test_nobody_is_blamed_for_a_slow_operation(void **state)
{
    (void)state;
    sample(4, 1, stack_of(NULL, "loop", FRAME_C2));
    assert_int_equal(explain(5), 0);
}

static void test_an_unknown_wait_leaves_the_operation(void **state)
{
    (void)state;
    assert_int_equal(explain(INT64_MIN), 0);
    assert_int_equal(window->events.count, 3);
    assert_int_equal(window->events.items[1].type->id, EVENT_VM_OPERATION);
    assert_int_equal(window->events.items[1].duration, PAUSE);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, open_window, close_window)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_the_last_to_arrive_is_blamed_with_its_usual_stack),
        TEST(test_a_native_method_inside_the_jvm_can_be_blamed),
        TEST(test_a_thread_seen_only_early_is_not_blamed),
        TEST(test_nobody_is_blamed_for_a_slow_operation),
        TEST(test_an_unknown_wait_leaves_the_operation),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
