#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "lib/window/merge.h"
#include "lib/window/names.h"
#include "lib/window/round.h"
#include "tests/unit/window_fixture.h"

static int64_t total(const struct window *window, enum sample_type type, uint32_t stack)
{
    int64_t sum = 0;
    for (size_t i = 0; i < window->samples.count; i++) {
        const struct window_sample *sample = &window->samples.items[i];
        sum += sample->type == type && (!stack || sample->stack == stack) ? sample->value : 0;
    }
    return sum;
}

static void generated_classes_lose_their_per_run_numbers(void **state)
{
    (void)state;
    static const char *const names[][2] = {
        {"a/Shop$$Lambda$14/1831932724", "a/Shop$$Lambda"},
        {"a/Shop$$Lambda$14", "a/Shop$$Lambda"},
        {"a/Shop$$Lambda$14/0x0000000840066840", "a/Shop$$Lambda"},
        {"a/Shop$$Lambda$14+0x0000000800c03000", "a/Shop$$Lambda"},
        {"a/Shop$$Lambda$14+0x0000000800c03000.1791741888", "a/Shop$$Lambda"},
        {"a/Shop$$Lambda+0x00007f1c4c000a00", "a/Shop$$Lambda"},
        {"a/Shop$$Lambda.0x000000001e040210", "a/Shop$$Lambda"},
        {"[La/Shop$$Lambda+0x00007f1c4c000a00;", "[La/Shop$$Lambda;"},
        {"java/lang/invoke/LambdaForm$MH+0x0000000800c00400", "java/lang/invoke/LambdaForm$MH"},
        {"java/lang/invoke/LambdaForm$DMH/1159190947", "java/lang/invoke/LambdaForm$DMH"},
        {"com/sun/proxy/$Proxy12", "com/sun/proxy/$Proxy"},
        {"$Proxy0", "$Proxy"},
        {"jdk/proxy2/$Proxy7", "jdk/proxy/$Proxy"},
        {"sun/reflect/GeneratedMethodAccessor31", "sun/reflect/GeneratedMethodAccessor"},
        {"jdk/internal/reflect/GeneratedConstructorAccessor2", "jdk/internal/reflect/GeneratedConstructorAccessor"},
        {"a/Outer$1", NULL},
        {"a/Outer$Proxy2", NULL},
        {"a/Face", NULL},
        {"a/v2/Base64", NULL},
        {"a/Op0x1f", NULL},
        {"[[I", NULL},
        {"7", NULL},
        {"", NULL},
    };
    struct window *window = fixture_empty_window();
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        uint32_t id = window_add_class_name(window, names[i][0], strlen(names[i][0]));
        assert_string_equal(window_string(window, id), names[i][1] ? names[i][1] : names[i][0]);
    }
    window_free(window);
}

static void classes_and_frames_read_as_in_source(void **state)
{
    (void)state;
    struct window *window = fixture_example_window();
    struct buffer text = {0};
    names_append_class(&text, "[[Ljava/lang/String;");
    names_append_class(&text, "[J");
    struct window_stack stack = window_stack(window, window->samples.items[2].stack);
    for (size_t i = 0; i < stack.depth; i++) {
        buffer_append_byte(&text, ' ');
        names_append_method(&text, window, window_frame(window, stack.frames[i])->method);
    }
    assert_string_equal(buffer_text(&text), "java.lang.String[][]long[] clear_page [libz.so.1] deflate "
                                            "java.util.zip.Deflater.deflateBytes call_stub [truncated]");
    buffer_release(&text);
    window_free(window);
}

static void too_deep_a_stack_keeps_its_leaf_and_says_so(void **state)
{
    (void)state;
    struct window *window = fixture_empty_window();
    uint32_t frames[WINDOW_MAX_DEPTH + 1];
    for (size_t i = 0; i < COUNT_OF(frames); i++)
        frames[i] = window_add_named_frame(window, i ? "caller" : "leaf", FRAME_STUB);
    struct window_stack stack = window_stack(window, window_add_stack(window, frames, COUNT_OF(frames)));
    assert_int_equal(stack.depth, WINDOW_MAX_DEPTH);
    assert_int_equal(stack.frames[0], frames[0]);
    assert_int_equal(stack.frames[stack.depth - 1], window_add_named_frame(window, WINDOW_TRUNCATED, FRAME_MARKER));
    window_free(window);
}

static void rounding_keeps_the_totals_of_stacks_that_take_turns(void **state)
{
    (void)state;
    struct window *window = fixture_empty_window();
    uint32_t stacks[] = {fixture_stack(window, "A.a"), fixture_stack(window, "B.b")};
    for (int i = 0; i < 202; i++)
        window_add_sample(window, &(struct window_sample){.value = 5 * FIXTURE_MS, .stack = stacks[i % 2]});
    assert_false(window_is_rounded(window));
    assert_int_equal(window_round(window), 0);
    assert_true(window_is_rounded(window));
    assert_int_equal(window->samples.count, 101);
    assert_int_equal(total(window, SAMPLE_CPU, 0), 1010 * FIXTURE_MS);
    assert_in_range(total(window, SAMPLE_CPU, stacks[0]), 500 * FIXTURE_MS, 510 * FIXTURE_MS);

    window->cpu_period = 0;
    assert_int_equal(window_round(window), -EINVAL);
    window_free(window);
}

static int64_t round_one_sample(uint64_t number, int64_t value)
{
    struct window *window = fixture_empty_window();
    window->number = number;
    window_add_sample(window, &(struct window_sample){.type = SAMPLE_WALL, .value = value});
    assert_int_equal(window_round(window), 0);
    int64_t rounded = total(window, SAMPLE_WALL, 0);
    window_free(window);
    return rounded;
}

static void rounding_is_repeatable_and_has_no_bias(void **state)
{
    (void)state;
    int64_t sum = 0;
    for (uint64_t number = 0; number < 10000; number++) {
        int64_t rounded = round_one_sample(number, 30 * FIXTURE_MS);
        assert_int_equal(rounded, round_one_sample(number, 30 * FIXTURE_MS));
        sum += rounded;
    }
    assert_in_range(sum / 10000, 29 * FIXTURE_MS, 31 * FIXTURE_MS);
}

static void merging_into_a_new_window_copies_everything(void **state)
{
    (void)state;
    for (unsigned seed = 1; seed <= 30; seed++) {
        struct window *window = fixture_random_window(seed);
        struct window *copy = window_new();
        assert_int_equal(window_merge(copy, window), 0);
        assert_same_window(window, copy);
        window_free(window);
        window_free(copy);
    }
}

static void a_merge_adds_counters_and_keeps_what_is_shared(void **state)
{
    (void)state;
    struct window *merged = fixture_example_window();
    struct window *other = fixture_example_window();
    other->run_id[0]++;
    other->end += 5;
    window_set_number_attribute(other, "process.pid", 1);
    assert_int_equal(window_merge(merged, other), 0);
    assert_int_equal(total(merged, SAMPLE_CPU, 0), 120 * FIXTURE_MS);
    assert_int_equal(window_counter(merged, "lost.ring_full"), 6);
    assert_int_equal(merged->end, other->end);
    assert_int_equal(merged->run_id[1], 0);
    assert_string_equal(window_attribute(merged, "service.name"), "checkout");
    assert_null(window_attribute(merged, "process.pid"));
    window_free(merged);
    window_free(other);
}

static void only_the_latest_live_snapshot_of_each_run_counts(void **state)
{
    (void)state;
    static const int64_t windows[][3] = {{1, 10, 100}, {1, 30, 300}, {2, 15, 7}, {1, 20, 200}}; /* run, end, bytes */
    struct live_snapshots snapshots = {0};
    for (size_t i = 0; i < COUNT_OF(windows); i++) {
        struct window *window = fixture_empty_window();
        window->run_id[0] = (uint8_t)windows[i][0];
        window->end += windows[i][1];
        window_add_sample(window, &(struct window_sample){.type = SAMPLE_LIVE, .value = windows[i][2]});
        window_add_sample(window, &(struct window_sample){.type = SAMPLE_ALLOC, .value = 1});
        assert_int_equal(live_snapshots_take(&snapshots, window), 0);
        assert_int_equal(window->samples.count, 1);
        assert_int_equal(total(window, SAMPLE_ALLOC, 0), 1);
        window_free(window);
    }
    assert_int_equal(snapshots.windows.count, 2);
    assert_int_equal(total(snapshots.windows.items[0], SAMPLE_LIVE, 0), 300);
    assert_int_equal(total(snapshots.windows.items[1], SAMPLE_LIVE, 0), 7);
    live_snapshots_release(&snapshots);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(generated_classes_lose_their_per_run_numbers),
        cmocka_unit_test(classes_and_frames_read_as_in_source),
        cmocka_unit_test(too_deep_a_stack_keeps_its_leaf_and_says_so),
        cmocka_unit_test(rounding_keeps_the_totals_of_stacks_that_take_turns),
        cmocka_unit_test(rounding_is_repeatable_and_has_no_bias),
        cmocka_unit_test(merging_into_a_new_window_copies_everything),
        cmocka_unit_test(a_merge_adds_counters_and_keeps_what_is_shared),
        cmocka_unit_test(only_the_latest_live_snapshot_of_each_run_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
