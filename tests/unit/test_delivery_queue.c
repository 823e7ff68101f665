/* The order and timing of attempts, and the lines that they cause, on a pretended clock. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "lib/otlp/lanes.h"

static struct queue queue;
static struct report report;
static uint64_t now;
static unsigned lines;

static void count_line(void *context, const char *line)
{
    (void)context;
    (void)line;
    lines++;
}

static int reset(void **state)
{
    (void)state;
    queue_release(&queue);
    report = (struct report){.say = count_line};
    now = NS_PER_S;
    lines = 0;
    return 0;
}

static struct unsent *numbered(int number)
{
    char path[32];

    snprintf(path, sizeof(path), "/store/app/%06d", number);
    struct unsent *unsent = unsent_new(path);
    assert_non_null(unsent);
    return unsent;
}

static void add(int number)
{
    assert_int_equal(queue_add_fresh(&queue, numbered(number)), 0);
}

static int number_of(const struct unsent *unsent)
{
    return (int)strtol(basename(unsent->path), NULL, 10);
}

static void settle(struct unsent *unsent, enum outcome outcome, uint64_t retry_after_s)
{
    struct verdict verdict = {.outcome = outcome, .retry_after_s = retry_after_s};

    report_attempt(&report, &verdict, queue_settle(&queue, unsent, &verdict, now), now);
}

/* Waits for the next attempt, lets it end so, and returns the window's number. */
static int attempt(enum outcome outcome, uint64_t retry_after_s)
{
    assert_true(queue_due(&queue) != QUEUE_NEVER);
    if (queue_due(&queue) > now) {
        assert_null(queue_take(&queue, NULL, queue_due(&queue) - 1));
        now = queue_due(&queue);
    }
    struct unsent *unsent = queue_take(&queue, NULL, now);
    assert_non_null(unsent);
    int number = number_of(unsent);
    settle(unsent, outcome, retry_after_s);
    return number;
}

static void test_newest_goes_first_and_then_the_oldest(void **state)
{
    (void)state;
    add(2);
    add(1);
    add(3);
    add(3);
    assert_int_equal(attempt(OUTCOME_ACCEPTED, 0), 3);
    assert_int_equal(attempt(OUTCOME_REFUSED, 0), 1);
    assert_int_equal(attempt(OUTCOME_UNREADABLE, 0), 2);
    assert_true(queue_due(&queue) == QUEUE_NEVER);
    assert_int_equal(now, NS_PER_S);
}

static void test_backoff_doubles_with_jitter_and_stays_capped(void **state)
{
    uint64_t limit = NS_PER_S;
    uint64_t previous = 0;

    (void)state;
    add(1);
    for (int i = 0; i < 100000; i++) {
        attempt(OUTCOME_FAILED, 0);
        uint64_t pause = queue_due(&queue) - now;
        assert_in_range(pause, limit / 2, limit);
        assert_int_not_equal(pause, previous);
        previous = pause;
        limit = 2 * limit < QUEUE_BACKOFF_MAX_S * NS_PER_S ? 2 * limit : QUEUE_BACKOFF_MAX_S * NS_PER_S;
    }
    assert_int_equal(lines, 1);

    uint64_t recovered = now;
    add(2);
    assert_int_equal(attempt(OUTCOME_ACCEPTED, 0), 2);
    assert_int_equal(attempt(OUTCOME_ACCEPTED, 0), 1);
    assert_int_equal(now, recovered);
    assert_int_equal(lines, 2);
    assert_false(report.status.failing);
    assert_int_equal(report.status.failed_attempts, 100000);
}

static void test_retry_after_is_kept_and_capped(void **state)
{
    (void)state;
    add(1);
    attempt(OUTCOME_DEFERRED, 7);
    assert_int_equal(queue_due(&queue) - now, 7 * NS_PER_S);
    attempt(OUTCOME_DEFERRED, UINT64_MAX);
    uint64_t asked = now;

    add(2);
    assert_int_equal(attempt(OUTCOME_ACCEPTED, 0), 2);
    assert_int_equal(now - asked, QUEUE_FRESH_HOLD_MAX_S * NS_PER_S);
    assert_int_equal(queue_due(&queue) - asked, QUEUE_WAIT_MAX_S * NS_PER_S);
    queue_retry_now(&queue);
    assert_true(queue_due(&queue) <= now);
}

static void test_window_that_is_always_put_off_costs_the_others_nothing(void **state)
{
    unsigned wasted = 0;

    (void)state;
    add(0);
    attempt(OUTCOME_DEFERRED, 0);
    for (int number = 1; number <= 5760; number++) {
        uint64_t next = now + 15 * NS_PER_S;

        add(number);
        assert_int_equal(attempt(OUTCOME_ACCEPTED, 0), number);
        assert_int_equal(next - now, 15 * NS_PER_S);
        for (; queue_due(&queue) < next; wasted++)
            assert_int_equal(attempt(OUTCOME_DEFERRED, 0), 0);
        now = next;
    }
    assert_in_range(wasted, 86400 / QUEUE_WAIT_MAX_S, 2 * 86400 / QUEUE_WAIT_MAX_S);
    assert_int_equal(lines, 3);
}

static void test_backlog_takes_turns(void **state)
{
    (void)state;
    add(1);
    add(2);
    add(3);
    assert_int_equal(attempt(OUTCOME_DEFERRED, 0), 3);
    assert_int_equal(attempt(OUTCOME_DEFERRED, 0), 1);
    assert_int_equal(attempt(OUTCOME_ACCEPTED, 0), 2);
}

static void refuse(enum refusal refusal)
{
    struct unsent *unsent = queue_take(&queue, NULL, now);

    assert_non_null(unsent);
    queue_settle(&queue, unsent, &(struct verdict){.outcome = OUTCOME_REFUSED, .refusal = refusal}, now);
}

static void test_backlog_waits_after_a_refusal_until_a_window_is_accepted(void **state)
{
    (void)state;
    for (enum refusal refusal = REFUSAL_OF_REQUEST; refusal <= REFUSAL_OF_SENDER; refusal++) {
        add(1);
        add(2);
        for (int number = 3; number < 5760; number++) {
            add(number);
            refuse(refusal);
            now += 15 * NS_PER_S;
            assert_null(queue_take(&queue, NULL, now));
        }
        const uint64_t cured = now;
        add(5760);
        assert_int_equal(attempt(OUTCOME_ACCEPTED, 0), 5760);
        refuse(REFUSAL_OF_REQUEST); /* too old, say */
        assert_int_equal(attempt(OUTCOME_ACCEPTED, 0), 2);
        assert_int_equal(now, cured);
    }
}

static void test_flapping_backend_causes_few_lines(void **state)
{
    (void)state;
    for (int number = 0; number < 100; number++) {
        add(number);
        attempt(OUTCOME_DEFERRED, 0);
        attempt(OUTCOME_ACCEPTED, 0);
    }
    assert_int_equal(lines, 2 * REPORT_BURST);

    /* An outage that begins in the quiet time is told after it. */
    add(100);
    for (int i = 0; i < 100; i++)
        attempt(OUTCOME_DEFERRED, 0);
    assert_int_equal(lines, 2 * REPORT_BURST + 1);
}

static void test_memory_is_bounded_and_the_oldest_gives_way(void **state)
{
    (void)state;
    add(0);
    for (int number = 1; number <= 6; number++) {
        struct unsent *unsent = numbered(number);

        unsent->data = (struct buffer){.data = malloc(1), .size = 1, .capacity = DELIVERY_MEMORY_MAX / 4};
        assert_int_equal(queue_add_fresh(&queue, unsent), 0);
    }
    assert_int_equal(queue.dropped, 2);
    assert_int_equal(queue.in_memory, 4);
    assert_int_equal(attempt(OUTCOME_ACCEPTED, 0), 6);
    assert_int_equal(attempt(OUTCOME_ACCEPTED, 0), 0);
    assert_int_equal(attempt(OUTCOME_ACCEPTED, 0), 3);
    assert_int_equal(queue.memory, DELIVERY_MEMORY_MAX / 2);
}

static void test_search_adds_what_is_new_and_forgets_what_has_gone(void **state)
{
    static const char *const paths[] = {"/store/app/000002", "/store/app/000003"};
    struct backlog found = {0};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        assert_non_null(array_push(&found.attempts));
        intern_add(&found.paths, paths[i], strlen(paths[i]));
    }
    add(1);
    add(2);
    queue_begin_search(&queue);
    add(4);
    queue_end_search(&queue, "/store", &found, true);
    backlog_release(&found);
    assert_int_equal(queue.waiting.count, 3);
    assert_int_equal(attempt(OUTCOME_ACCEPTED, 0), 4);
    assert_int_equal(attempt(OUTCOME_ACCEPTED, 0), 2);
    assert_int_equal(attempt(OUTCOME_ACCEPTED, 0), 3);
}

static void settle_in(struct lanes *lanes, enum conf_signal signal, enum outcome outcome)
{
    static int number;
    const struct verdict verdict = {.outcome = outcome, .cause = outcome == OUTCOME_FAILED ? 7 : 0};
    struct queue *own = &lanes->of[signal].queue;

    now += 60 * NS_PER_S;
    assert_int_equal(queue_add_fresh(own, numbered(++number)), 0);
    lanes_settle(lanes, queue_take(own, NULL, now), &verdict, now);
}

static void test_one_outage_is_one_line_whichever_signal_meets_it(void **state)
{
    (void)state;
    for (enum conf_signal first = CONF_PROFILES; first <= CONF_LOGS; first++) {
        struct lanes lanes = {0};

        lines = 0;
        lanes_start(&lanes, count_line, NULL, 1);
        lanes.of[CONF_LOGS].neighbours = 1U << CONF_PROFILES;
        settle_in(&lanes, first, OUTCOME_FAILED);
        settle_in(&lanes, CONF_PROFILES, OUTCOME_FAILED);
        settle_in(&lanes, CONF_PROFILES, OUTCOME_NONE);
        assert_int_equal(lane_due(&lanes, CONF_LOGS), QUEUE_NEVER);
        settle_in(&lanes, CONF_LOGS, OUTCOME_FAILED);
        assert_int_equal(lines, 1);
        lanes_release(&lanes);
    }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, reset, reset)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_newest_goes_first_and_then_the_oldest),
        TEST(test_backoff_doubles_with_jitter_and_stays_capped),
        TEST(test_retry_after_is_kept_and_capped),
        TEST(test_window_that_is_always_put_off_costs_the_others_nothing),
        TEST(test_backlog_takes_turns),
        TEST(test_backlog_waits_after_a_refusal_until_a_window_is_accepted),
        TEST(test_flapping_backend_causes_few_lines),
        TEST(test_one_outage_is_one_line_whichever_signal_meets_it),
        TEST(test_memory_is_bounded_and_the_oldest_gives_way),
        TEST(test_search_adds_what_is_new_and_forgets_what_has_gone),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
