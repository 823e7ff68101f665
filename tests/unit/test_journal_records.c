/* Each kind of record and name, from a ring file through the store and back. */
#include <string.h>

#include "lib/window/names.h"
#include "ring/names.h"
#include "ring/ring.h"
#include "tests/unit/run_fixture.h"

#define DAMAGED "lost.damaged_records"

static void write_sample(uint32_t ring, struct ring_sample sample, const uint32_t *words, size_t count)
{
    sample.record.type = RING_RECORD_SAMPLE;
    sample.word_count = (uint32_t)count;
    run_record(ring, &sample, sizeof(sample), words, count * sizeof(*words));
}

static void write_cpu(uint64_t weight, const uint32_t *words, size_t count)
{
    write_sample(0, (struct ring_sample){.weight = weight}, words, count);
}

static const struct window_sample *nth(enum sample_type type, size_t index)
{
    for (size_t i = 0; i < run.window->samples.count; i++)
        if (run.window->samples.items[i].type == type && index-- == 0)
            return &run.window->samples.items[i];
    return NULL;
}

static void a_stack_has_every_kind_of_frame(void **state)
{
    static union ring_name_buffer library = {
        .mapping = {.name = {RING_NAME_MAPPING, 0, 22}, .text_end = 4096, .path_length = 13}};
    const ring_ref outer = run_frame("shop/Cart", "total", 0);
    const ring_ref inner = run_frame("shop/Cart$$Lambda$14/0x0000000800c03000", "apply", outer);

    (void)state;
    memcpy((char *)&library + sizeof(library.mapping), "/gone/libz.so", 13);
    write_sample(0, (struct ring_sample){.record.thread = run_thread("worker", 9), .weight = 3 * RUN_PERIOD},
                 WORDS(RING_WORD_NATIVE | ring_names_append_mapping(run.jvm, 1, &library.mapping), 64,
                       run_frame(NULL, "call_stub", 0), inner, RING_WORD_MARK | RING_MARK_TRUNCATED));

    const struct window *window = run_seal();
    const struct window_sample *sample = nth(SAMPLE_CPU, 0);
    const struct window_frame *inlined = window_frame(window, window_stack(window, sample->stack).frames[2]);

    assert_string_equal(run_stack_text(sample->stack),
                        "[truncated];shop.Cart.total;shop.Cart$$Lambda.apply;call_stub;[libz.so]");
    assert_int_equal(inlined->kind, FRAME_INLINED);
    assert_int_equal(inlined->line, 7);
    assert_int_equal(inlined->bci, 3);
    assert_string_equal(names_thread(window, sample->thread), "worker");
    assert_int_equal(window_thread(window, sample->thread)->os_id, 1009);
    assert_int_equal(run_total(SAMPLE_CPU), 3 * RUN_PERIOD);
    assert_int_equal(window_counter(window, DAMAGED), 0);
}

static void a_kernel_frame_takes_three_words(void **state)
{
    (void)state;
    write_cpu(RUN_PERIOD, WORDS(RING_WORD_KERNEL, 0x10, 0xffff8000, run_frame("Shop", "read", 0)));

    const struct window *window = run_seal();
    const struct window_stack stack = window_stack(window, nth(SAMPLE_CPU, 0)->stack);

    assert_int_equal(stack.depth, 2);
    assert_int_equal(window_frame(window, stack.frames[0])->kind, FRAME_KERNEL);
    assert_int_equal(window_frame(window, stack.frames[1])->kind, FRAME_C2);
}

static void the_same_reference_in_two_generations_is_two_names(void **state)
{
    (void)state;
    run_sample("before");
    ring_names_renew(run.jvm, 2);
    run_sample("after");
    run_seal();
    assert_string_equal(run_stack_text(nth(SAMPLE_CPU, 0)->stack), "Shop.before");
    assert_string_equal(run_stack_text(nth(SAMPLE_CPU, 1)->stack), "Shop.after");
}

static void an_overlong_stack_keeps_its_leaf(void **state)
{
    static uint32_t words[RING_MAX_FRAMES];
    const ring_ref pair = run_frame("Shop", "leaf", run_frame("Shop", "caller", 0));

    (void)state;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = pair;
    write_cpu(RUN_PERIOD, words, COUNT_OF(words));

    const struct window *window = run_seal();
    const char *text = run_stack_text(nth(SAMPLE_CPU, 0)->stack);

    assert_int_equal(window_stack(window, nth(SAMPLE_CPU, 0)->stack).depth, WINDOW_MAX_DEPTH);
    assert_memory_equal(text, "[truncated];", 12);
    assert_string_equal(strrchr(text, ';'), ";Shop.leaf");
}

static void a_sample_keeps_its_parts(void **state)
{
    const struct {
        struct ring_link link;
        uint64_t virtual_id;
        struct ring_tally tally;
        uint32_t words[2];
    } rest = {{{1, 2}, {3, 4}}, 77, {5, 24}, {run_frame("Shop", "grow", 0)}};
    const struct ring_sample sample = {
        .record = {.type = RING_RECORD_SAMPLE, .thread = run_thread("carrier", 2)},
        .weight = 120,
        .subject = run_text("[B"),
        .kind = RING_SAMPLE_ALLOC,
        .parts = RING_PART_LINK | RING_PART_VIRTUAL | RING_PART_TALLY,
        .word_count = 1,
    };

    (void)state;
    run_record(0, &sample, sizeof(sample), &rest, sizeof(rest));

    const struct window *window = run_seal();
    const struct window_sample *alloc = nth(SAMPLE_ALLOC, 0);
    const struct window_thread *thread = window_thread(window, alloc->thread);

    assert_int_equal(alloc->value, 120);
    assert_int_equal(alloc->count, 5);
    assert_string_equal(window_string(window, alloc->subject), "[B");
    assert_memory_equal(window_link(window, alloc->link), &rest.link, sizeof(rest.link));
    assert_true(thread->is_virtual && thread->java_id == 77);
    assert_string_equal(names_thread(window, thread->carrier), "carrier");
    assert_string_equal(run_stack_text(alloc->stack), "Shop.grow");
}

static void locks_and_probes_keep_their_subjects(void **state)
{
    const ring_ref frame = run_frame("Shop", "pay", 0);

    (void)state;
    write_sample(0, (struct ring_sample){.kind = RING_SAMPLE_LOCK, .weight = 5, .subject = run_text("Till")}, &frame,
                 1);
    write_sample(0, (struct ring_sample){.kind = RING_SAMPLE_PARK, .weight = 1, .subject = run_text("Sync")}, &frame,
                 1);
    write_sample(0, (struct ring_sample){.kind = RING_SAMPLE_PROBE, .weight = 9, .subject = run_text("malloc")}, &frame,
                 1);

    const struct window *window = run_seal();

    assert_int_equal(nth(SAMPLE_LOCK, 0)->state, THREAD_BLOCKED);
    assert_int_equal(nth(SAMPLE_LOCK, 0)->count, 1);
    assert_string_equal(window_string(window, nth(SAMPLE_LOCK, 0)->subject), "Till");
    assert_int_equal(nth(SAMPLE_LOCK, 1)->state, THREAD_PARKED);
    assert_int_equal(run_total(SAMPLE_LOCK), 6);
    assert_int_equal(run_total(SAMPLE_PROBE), 9);
    assert_string_equal(window_string(window, nth(SAMPLE_PROBE, 0)->subject), "malloc");
}

static void runs_of_wall_samples_merge_across_rings(void **state)
{
    const ring_ref waiting = run_frame("Shop", "await", 0);
    const ring_ref thread = run_thread("pool", 3);
    const struct ring_wall_repeat repeat = {
        thread, run_stack(&waiting, 1), RUN_PERIOD / NS_PER_US, RING_STATE_PARKED, {0}};
    const uint64_t start = run.jvm->header.start_time;
    struct ring_sample sample = {.record = {.thread = thread, .time = start + 1},
                                 .weight = RUN_PERIOD,
                                 .kind = RING_SAMPLE_WALL,
                                 .state = RING_STATE_PARKED};

    (void)state;
    write_sample(1, sample, &waiting, 1);
    sample.record.time = start + 4;
    sample.state = RING_STATE_RUNNING;
    write_sample(1, sample, &waiting, 1);
    for (const uint32_t *at = (const uint32_t[]){2, 3, 5, 6, 0}; *at; at++) {
        const struct ring_record record = {.type = RING_RECORD_WALL_REPEATS, .time = start + *at};

        run_record(0, &record, sizeof(record), &repeat, sizeof(repeat));
    }

    const struct window *window = run_seal();

    assert_int_equal(window->samples.count, 3);
    assert_int_equal(nth(SAMPLE_WALL, 0)->value, 3 * RUN_PERIOD);
    assert_int_equal(nth(SAMPLE_WALL, 0)->time, window->start + 1);
    assert_int_equal(nth(SAMPLE_WALL, 0)->extent, 2);
    assert_int_equal(nth(SAMPLE_WALL, 1)->state, THREAD_RUNNING);
    assert_int_equal(nth(SAMPLE_WALL, 2)->state, THREAD_PARKED);
    assert_int_equal(nth(SAMPLE_WALL, 2)->value, 2 * RUN_PERIOD);
}

static void a_run_of_wall_samples_ends_with_its_span(void **state)
{
    const ring_ref waiting = run_frame("Shop", "await", 0);
    const struct ring_wall_repeat repeat = {
        run_thread("pool", 3), run_stack(&waiting, 1), RUN_PERIOD / NS_PER_US, RING_STATE_PARKED, {0}};
    const struct ring_linked_repeat linked[] = {{repeat, {{1}, {2}}}, {repeat, {{1}, {2}}}, {repeat, {{1}, {3}}}};
    struct ring_record record = {.type = RING_RECORD_LINKED_REPEATS, .time = run.jvm->header.start_time + 1};

    (void)state;
    run_record(0, &record, sizeof(record), linked, sizeof(linked));
    record.type = RING_RECORD_WALL_REPEATS;
    record.time++;
    run_record(0, &record, sizeof(record), &repeat, sizeof(repeat));

    const struct window *window = run_seal();

    assert_int_equal(window->samples.count, 3);
    assert_int_equal(nth(SAMPLE_WALL, 0)->value, 2 * RUN_PERIOD);
    assert_memory_equal(window_link(window, nth(SAMPLE_WALL, 0)->link), &linked[0].link, sizeof(struct ring_link));
    assert_memory_equal(window_link(window, nth(SAMPLE_WALL, 1)->link), &linked[2].link, sizeof(struct ring_link));
    assert_int_equal(nth(SAMPLE_WALL, 2)->link, 0);
}

static void only_the_last_live_snapshot_counts(void **state)
{
    struct ring_live_site site = {run_stack(WORDS(run_frame("Shop", "leak", 0))), run_text("shop/Order"), 1000, 10};
    const struct ring_record record = {.type = RING_RECORD_LIVE};

    (void)state;
    run_record(1, &record, sizeof(record), &site, sizeof(site));
    site.bytes = 3000;
    run_record(0, &record, sizeof(record), &site, sizeof(site));
    run_seal();
    assert_int_equal(run_total(SAMPLE_LIVE), 3000);
    assert_int_equal(nth(SAMPLE_LIVE, 0)->count, 10);
    assert_string_equal(run_stack_text(nth(SAMPLE_LIVE, 0)->stack), "Shop.leak");
}

static void write_event(uint16_t type, uint16_t count, const void *values, size_t size)
{
    const struct ring_event event = {.record.type = RING_RECORD_EVENT, .type = type, .value_count = count};

    run_record(0, &event, sizeof(event), values, size);
}

static void events_follow_their_table(void **state)
{
    const uint8_t inline_text[] = {RING_VALUE_TEXT, 2, 0, 'h', 'i', RING_VALUE_INTEGER, 11, 0, 0, 0, 0, 0, 0, 0};
    const uint8_t named_text[] = {RING_VALUE_NAME, (uint8_t)run_text("named"), 0, 0, 0};
    const uint8_t text_for_a_number[] = {RING_VALUE_TEXT, 1, 0, 'x'};
    const uint8_t overlong_text[] = {RING_VALUE_TEXT, 255, 255, 'x'};

    (void)state;
    write_event(EVENT_JVM_END, 2, inline_text, sizeof(inline_text));
    write_event(EVENT_JVM_END, 1, named_text, sizeof(named_text));
    write_event(EVENT_MAX_ID, 1, inline_text, sizeof(inline_text));
    write_event(EVENT_DATA_LOSS, 1, text_for_a_number, sizeof(text_for_a_number));
    write_event(EVENT_JVM_END, 1, overlong_text, sizeof(overlong_text));

    const struct window *window = run_seal();
    const union window_value *values = window->values.items;

    assert_int_equal(window->events.count, 2);
    assert_string_equal(window_string(window, (uint32_t)values[0].number), "hi");
    assert_int_equal(values[1].number, 11);
    assert_int_equal(values[2].number, 0);
    assert_string_equal(window_string(window, (uint32_t)values[window->events.items[1].first_value].number), "named");
    assert_int_equal(window_counter(window, DAMAGED), 2);
}

static void damage_is_counted_and_costs_only_itself(void **state)
{
    const struct ring_sample overlong = {.record.type = RING_RECORD_SAMPLE, .weight = 1, .word_count = UINT32_MAX};
    const struct ring_record future = {.type = 99};
    const ring_ref sound = run_frame("Shop", "sound", 0);
    const ring_ref loop = run_frame("Shop", "loop", 0);

    (void)state;
    ((struct ring_name_frame *)((char *)ring_generation(run.jvm, 1) + loop))->inlined_into = loop;
    write_cpu(RUN_PERIOD, WORDS(run_text("no frame"), 12345, loop, sound, RING_WORD_NATIVE));
    write_cpu(UINT64_MAX, &sound, 1);
    run_record(0, &overlong, sizeof(overlong), NULL, 0);
    run_record(0, &future, sizeof(future), NULL, 0);
    write_sample(1, (struct ring_sample){.weight = RUN_PERIOD}, &sound, 1);
    run.jvm->data[run.jvm->header.ring_size] = 1;

    const struct window *window = run_seal();

    assert_string_equal(run_stack_text(nth(SAMPLE_CPU, 0)->stack),
                        "[unknown];Shop.sound;[unknown];[unknown];[unknown]");
    assert_int_equal(run_total(SAMPLE_CPU), RUN_PERIOD);
    assert_int_equal(window_counter(window, DAMAGED), 7);
    assert_int_equal(ring_counter(run.jvm, RING_COUNTER_LOST_DAMAGED), 7);
    assert_int_equal(ring_used(run.jvm), 0);
    assert_int_equal(window_counter(run_seal(), DAMAGED), 0);
}

static void times_are_moved_into_the_window(void **state)
{
    const ring_ref frame = run_frame("Shop", "work", 0);

    (void)state;
    write_sample(0, (struct ring_sample){.record.time = UINT64_MAX, .weight = RUN_PERIOD}, &frame, 1);
    write_sample(0, (struct ring_sample){.record.time = 1, .weight = RUN_PERIOD}, &frame, 1);

    const struct window *window = run_seal();

    assert_int_equal(nth(SAMPLE_CPU, 0)->time, window->start);
    assert_int_equal(nth(SAMPLE_CPU, 1)->time, window->end);
}

static void assert_period(uint64_t in_force, uint64_t weight, int samples, uint64_t expected)
{
    const ring_ref frame = run_frame("Shop", "work", 0);

    for (int i = 0; i < samples; i++)
        write_cpu(weight, &frame, 1);
    run.jvm->state->cpu_period_ns = in_force;
    assert_int_equal(run_seal()->cpu_period, expected);
    assert_int_equal(run_total(SAMPLE_CPU), weight * (uint64_t)samples);
}

static void the_period_suits_the_samples(void **state)
{
    (void)state;
    assert_period(RUN_PERIOD, RUN_PERIOD, 3, RUN_PERIOD);
    /* Made slower, then switched off, then on and off again within one window. */
    assert_period(100 * RUN_PERIOD, RUN_PERIOD, 3, RUN_PERIOD);
    assert_period(0, 100 * RUN_PERIOD, 3, 100 * RUN_PERIOD);
    assert_period(0, 2 * RUN_PERIOD, 3, 2 * RUN_PERIOD);
    /* One odd weight does not move it. */
    write_cpu(5 * RUN_PERIOD, (ring_ref[]){run_frame("Shop", "start", 0)}, 1);
    for (int i = 0; i < 3; i++)
        write_cpu(RUN_PERIOD, (ring_ref[]){run_frame("Shop", "work", 0)}, 1);
    assert_int_equal(run_seal()->cpu_period, RUN_PERIOD);
    /* Much faster for a while. */
    assert_period(RUN_PERIOD, NS_PER_MS, 33, NS_PER_MS);
    /* A weight that would be a million events. */
    assert_period(1024, 1 << 30, 1, 4096);
}

static void a_window_tells_its_owner_settings_and_counters(void **state)
{
    (void)state;
    ring_count(run.jvm, RING_COUNTER_LOST_RING_FULL, 5);
    assert_int_equal(window_counter(run_seal(), "lost.ring_full"), 5);
    ring_count(run.jvm, RING_COUNTER_LOST_RING_FULL, 2);
    run_configure("window=5s");

    const struct window *window = run_seal();

    assert_int_equal(window_counter(window, "lost.ring_full"), 2);
    assert_string_equal(window_setting(window, "window"), "5s");
    assert_string_equal(window_attribute(window, "service.name"), "shop");
    assert_string_equal(window_attribute(window, "process.pid"), "4242");
    assert_true(window->attributes.items[1].is_number);
    assert_memory_equal(window->run_id, run.jvm->header.run_id, RING_RUN_ID_SIZE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN_TEST(a_stack_has_every_kind_of_frame),
        RUN_TEST(a_kernel_frame_takes_three_words),
        RUN_TEST(the_same_reference_in_two_generations_is_two_names),
        RUN_TEST(an_overlong_stack_keeps_its_leaf),
        RUN_TEST(a_sample_keeps_its_parts),
        RUN_TEST(locks_and_probes_keep_their_subjects),
        RUN_TEST(runs_of_wall_samples_merge_across_rings),
        RUN_TEST(a_run_of_wall_samples_ends_with_its_span),
        RUN_TEST(only_the_last_live_snapshot_counts),
        RUN_TEST(events_follow_their_table),
        RUN_TEST(damage_is_counted_and_costs_only_itself),
        RUN_TEST(times_are_moved_into_the_window),
        RUN_TEST(the_period_suits_the_samples),
        RUN_TEST(a_window_tells_its_owner_settings_and_counters),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
