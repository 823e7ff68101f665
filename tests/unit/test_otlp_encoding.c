#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "lib/formats/jfr/reader.h"
#include "lib/formats/jfr/writer.h"
#include "lib/formats/otlp.h"
#include "lib/formats/proto/otlp.pb-c.h"
#include "tests/unit/window_fixture.h"

/* What the requests for one window hold, all together. */
struct contents {
    size_t requests, profiles, payloads, most_rows, deepest, largest_body, most_attributes;
    int64_t total;
    struct intern ids;
    struct buffer types;
};

static void keep_most(size_t *most, size_t value)
{
    *most = value > *most ? value : *most;
}

static void look_at_profile(struct contents *contents, const Otlp__Dictionary *dictionary, ProtobufCBinaryData bytes)
{
    Otlp__Profile *profile = otlp__profile__unpack(NULL, bytes.len, bytes.data);
    assert_non_null(profile);
    assert_int_equal(profile->id.len, 16);
    assert_int_equal(intern_add(&contents->ids, profile->id.data, profile->id.len), ++contents->profiles);
    contents->payloads += profile->payload.len > 0;
    buffer_printf(&contents->types, "%s/%s(%s/%s) ", dictionary->strings[profile->sample_type->type],
                  dictionary->strings[profile->sample_type->unit], dictionary->strings[profile->period_type->type],
                  dictionary->strings[profile->period_type->unit]);
    keep_most(&contents->most_rows, profile->n_samples);
    for (size_t i = 0; i < profile->n_samples; i++) {
        const Otlp__Sample *sample = profile->samples[i];
        assert_int_equal(sample->n_values, 1);
        assert_in_range(sample->stack, 1, dictionary->n_stacks - 1);
        contents->total += sample->values[0];
        keep_most(&contents->deepest, dictionary->stacks[sample->stack]->n_locations);
        keep_most(&contents->most_attributes, sample->n_attributes);
    }
    otlp__profile__free_unpacked(profile, NULL);
}

static struct contents encode(const struct window *window, struct otlp_options options)
{
    otlp_requests requests = {0};
    assert_int_equal(otlp_encode(window, &options, &requests), 0);
    struct contents contents = {.requests = requests.count};
    for (size_t i = 0; i < requests.count; i++) {
        const struct buffer *body = &requests.items[i].body;
        Otlp__Request *request = otlp__request__unpack(NULL, body->size, body->data);
        assert_non_null(request);
        Otlp__Dictionary *dictionary =
            otlp__dictionary__unpack(NULL, request->dictionary.len, request->dictionary.data);
        assert_non_null(dictionary);
        const ProtobufCBinaryData items = request->resource_items->scope_items;
        Otlp__ScopeItems *scope = otlp__scope_items__unpack(NULL, items.len, items.data);
        assert_non_null(scope);
        assert_int_equal(scope->n_items, requests.items[i].item_count);
        assert_true(options.unsplit || scope->n_items == 1);
        for (size_t j = 0; j < scope->n_items; j++)
            look_at_profile(&contents, dictionary, scope->items[j]);
        keep_most(&contents.largest_body, body->size);
        otlp__scope_items__free_unpacked(scope, NULL);
        otlp__dictionary__free_unpacked(dictionary, NULL);
        otlp__request__free_unpacked(request, NULL);
    }
    otlp_requests_release(&requests);
    intern_release(&contents.ids);
    return contents;
}

/* For the tests that do not look at the types. */
static struct contents measure(const struct window *window, struct otlp_options options)
{
    struct contents contents = encode(window, options);
    buffer_release(&contents.types);
    return contents;
}

static void each_type_has_the_names_that_pyroscope_files_it_by(void **state)
{
    (void)state;
    struct window *window = fixture_example_window();
    struct contents contents = encode(window, (struct otlp_options){"jfr", "FLR", 3, false, false});
    assert_string_equal(buffer_text(&contents.types),
                        "samples/count(cpu/nanoseconds) wall/nanoseconds(wall/nanoseconds) "
                        "alloc_space/bytes(memory/bytes) alloc_objects/count(memory/bytes) "
                        "inuse_space/bytes(memory/bytes) inuse_objects/count(memory/bytes) "
                        "delay/nanoseconds(mutex/count) contentions/count(mutex/count) "
                        "page_faults/count(page_faults/count) ");
    assert_int_equal(contents.requests, 9);
    assert_int_equal(contents.payloads, 1);
    assert_int_equal(contents.total, 6 + 800 * FIXTURE_MS + 4096 + 16 + 512 + 2 + 7 * FIXTURE_MS + 4 + 9);
    assert_int_equal(contents.most_attributes, 2);
    assert_int_equal(measure(window, (struct otlp_options){.thread_names = true}).most_attributes, 4);
    buffer_release(&contents.types);
    window_free(window);
}

static void a_window_read_from_its_file_gives_the_same_requests(void **state)
{
    (void)state;
    for (unsigned seed = 1; seed <= 40; seed++) {
        struct window *windows[2] = {fixture_random_window(seed)};
        windows[0]->events.count = 0;
        struct buffer file = {0};
        assert_int_equal(jfr_write_compressed(windows[0], &file), 0);
        assert_int_equal(jfr_read(file.data, file.size, &windows[1]), 0);
        otlp_requests requests[2] = {0};
        for (size_t i = 0; i < 2; i++) {
            assert_int_equal(otlp_encode(windows[i], &(struct otlp_options){.thread_names = seed % 2}, &requests[i]),
                             0);
            window_free(windows[i]);
        }
        assert_int_equal(requests[0].count, requests[1].count);
        for (size_t i = 0; i < requests[0].count; i++) {
            assert_int_equal(requests[0].items[i].body.size, requests[1].items[i].body.size);
            assert_memory_equal(requests[0].items[i].body.data, requests[1].items[i].body.data,
                                requests[0].items[i].body.size);
        }
        otlp_requests_release(&requests[0]);
        otlp_requests_release(&requests[1]);
        buffer_release(&file);
    }
}

/* Distinct stacks, with one period of CPU time each. */
static struct window *window_of_stacks(int32_t count, size_t depth)
{
    struct window *window = fixture_empty_window();
    uint32_t frames[WINDOW_MAX_DEPTH];
    for (size_t i = 0; i < depth; i++)
        frames[i] = window_add_named_frame(window, "caller", FRAME_STUB);
    for (int32_t line = 1; line <= count; line++) {
        frames[0] = window_add_frame(window, &(struct window_frame){1, line, 0, FRAME_C2});
        window_add_sample(window, &(struct window_sample){.value = window->cpu_period,
                                                          .stack = window_add_stack(window, frames, depth)});
    }
    return window;
}

static void many_stacks_are_split_and_none_is_lost(void **state)
{
    (void)state;
    struct window *window = window_of_stacks(40000, 2);
    struct contents contents = measure(window, (struct otlp_options){0});
    assert_int_equal(contents.total, 40000);
    assert_int_equal(contents.most_rows, 16000);
    assert_int_equal(measure(window, (struct otlp_options){.unsplit = true}).most_rows, 40000);
    window_free(window);
}

static void deep_stacks_keep_within_the_limits_of_depth_and_size(void **state)
{
    (void)state;
    struct window *window = window_of_stacks(2500, WINDOW_MAX_DEPTH);
    struct contents contents = measure(window, (struct otlp_options){0});
    assert_int_equal(contents.total, 2500);
    assert_int_equal(contents.deepest, 1000);
    assert_in_range(contents.largest_body, 1, 2000000);
    assert_int_equal(measure(window, (struct otlp_options){.unsplit = true}).deepest, WINDOW_MAX_DEPTH);
    window_free(window);
}

static void a_window_without_samples_makes_no_request(void **state)
{
    (void)state;
    struct window *window = fixture_empty_window();
    assert_int_equal(measure(window, (struct otlp_options){0}).requests, 0);
    window_free(window);
}

static void replies_are_decoded(void **state)
{
    (void)state;
    struct buffer message = {0};
    int64_t rejected = -1;
    assert_int_equal(otlp_decode_response("", 0, &rejected, &message), 0);
    assert_int_equal(rejected, 0);
    assert_int_equal(otlp_decode_response("\x0a\x07\x08\x02\x12\x03old", 9, &rejected, &message), 0);
    assert_int_equal(rejected, 2);
    assert_int_equal(otlp_decode_status("\x08\x03\x12\x02no", 6, &message), 0);
    assert_int_equal(otlp_decode_response("<html>", 6, &rejected, &message), -EBADMSG);
    assert_int_equal(otlp_decode_status("rate limited", 12, &message), -EBADMSG);
    assert_string_equal(buffer_text(&message), "oldno");
    buffer_release(&message);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_type_has_the_names_that_pyroscope_files_it_by),
        cmocka_unit_test(a_window_read_from_its_file_gives_the_same_requests),
        cmocka_unit_test(many_stacks_are_split_and_none_is_lost),
        cmocka_unit_test(deep_stacks_keep_within_the_limits_of_depth_and_size),
        cmocka_unit_test(a_window_without_samples_makes_no_request),
        cmocka_unit_test(replies_are_decoded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
