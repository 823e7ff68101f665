/* The weights of a heap sampler's objects add up to the bytes that were allocated. */
#include "agent/jvm/capabilities.h"
#include "agent/sources/alloc/weight.h"
#include "tests/unit/agent/unit.h"

enum {
    INTERVAL = 64 << 10,
    SAMPLES = 40000,
};

static void pretend(enum capability capability)
{
    hotspot.capabilities = 1U << capability;
}

TEST(a_weight_is_the_size_over_the_chance_of_being_sampled)
{
    pretend(JVM_EXACT_HEAP_SAMPLER);
    for (uint64_t size = 8; size < 1ULL << 34; size += size / 2)
        assert_near(weight_estimate(NULL, size, INTERVAL, NULL), (double)size / -expm1(-(double)size / INTERVAL), 1e-4);
    assert_int_equal(weight_estimate(NULL, 0, INTERVAL, NULL), 0);
}

TEST(small_and_large_objects_each_get_their_bytes_while_the_interval_changes)
{
    static const uint64_t sizes[] = {1000, 30000, 200000};
    struct thread_allocation thread = {.interval = INTERVAL};
    double allocated[3] = {0}, weights[3] = {0};
    double distance = exponential(INTERVAL);

    pretend(JVM_EXACT_HEAP_SAMPLER);
    for (int i = 0; i < 3000000; i++) {
        const int kind = (uniform() < 0.1) + (uniform() < 0.1);
        const uint32_t interval = i / 50 % 2 ? INTERVAL : 4 * INTERVAL;

        allocated[kind] += (double)sizes[kind];
        distance -= (double)sizes[kind];
        if (distance < 0) {
            distance = exponential(interval);
            weights[kind] += (double)weight_estimate(&thread, sizes[kind], interval, NULL);
        }
    }
    for (int kind = 0; kind < 3; kind++)
        assert_near(weights[kind], allocated[kind], 0.03);
}

TEST(a_buffers_first_small_object_is_left_out_and_the_others_make_up_for_it)
{
    struct thread_allocation thread = {0};
    const uint64_t plain = weight_estimate(NULL, 100, INTERVAL, NULL);
    uint64_t total = 0;

    pretend(JVM_SAMPLER_SURPLUS);
    assert_int_equal(weight_estimate(&thread, 100, INTERVAL, &(struct buffer_use){100, 2000, 0}), 0);
    for (uint64_t used = 100; used <= 2000; used += 100)
        total += weight_estimate(&thread, 100, INTERVAL, &(struct buffer_use){used, 2000, 0});
    assert_near(total, 20 * plain, 1e-4);
    /* A large one may well be the first. */
    assert_int_equal(weight_estimate(&thread, 100, INTERVAL, &(struct buffer_use){100, 1000, 0}), plain);
}

TEST(a_sampler_that_errs_either_way_is_scaled_to_the_threads_own_count)
{
    pretend(JVM_HEAP_SAMPLER);
    for (int percent = 70; percent <= 140; percent += 35) {
        struct thread_allocation thread = {0};
        struct buffer_use buffer = {0};
        uint64_t total = 0;

        for (int i = 0; i < SAMPLES; i++) {
            buffer.retired += 64 + (uint64_t)exponential(INTERVAL * percent / 100.0);
            total += weight_estimate(&thread, 64, INTERVAL, &buffer);
        }
        assert_near(total, buffer.retired, 0.02);
    }
}

TEST(an_inexact_sampler_is_kept_short_for_a_while_after_a_large_object)
{
    pretend(JVM_SAMPLER_SURPLUS);
    (void)weight_estimate(NULL, 1 << 20, INTERVAL, NULL);
    assert_true(weight_longest_interval() < WEIGHT_JVM_INTERVAL);
    for (int i = 0; i < 100; i++)
        (void)weight_estimate(NULL, 16, INTERVAL, NULL);
    assert_int_equal(weight_longest_interval(), WEIGHT_JVM_INTERVAL);
    pretend(JVM_EXACT_HEAP_SAMPLER);
    assert_true(weight_longest_interval() > WEIGHT_JVM_INTERVAL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_weight_is_the_size_over_the_chance_of_being_sampled),
        cmocka_unit_test(small_and_large_objects_each_get_their_bytes_while_the_interval_changes),
        cmocka_unit_test(a_buffers_first_small_object_is_left_out_and_the_others_make_up_for_it),
        cmocka_unit_test(a_sampler_that_errs_either_way_is_scaled_to_the_threads_own_count),
        cmocka_unit_test(an_inexact_sampler_is_kept_short_for_a_while_after_a_large_object),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
