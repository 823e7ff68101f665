#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "lib/formats/jfr/format.h"
#include "lib/formats/jfr/reader.h"
#include "lib/formats/jfr/writer.h"
#include "lib/util/file.h"
#include "tests/unit/window_fixture.h"

static void write_window(const struct window *window, struct buffer *out)
{
    struct jfr_file file = {.catalog = &fixture_catalog};
    assert_int_equal(jfr_write_chunk(&file, window, out), 0);
}

static struct jfr_reader *open_bytes(const struct buffer *bytes)
{
    struct jfr_reader *reader = jfr_reader_new(bytes->data, bytes->size);
    assert_non_null(reader);
    jfr_reader_use_catalog(reader, &fixture_catalog);
    return reader;
}

static void assert_next_is(struct jfr_reader *reader, const struct window *expected)
{
    struct window *window;
    assert_int_equal(jfr_reader_next(reader, &window), expected ? 1 : 0);
    if (expected)
        assert_same_window(expected, window);
    window_free(window);
}

static void assert_holds_only(struct buffer *bytes, struct window *window)
{
    struct jfr_reader *reader = open_bytes(bytes);
    assert_next_is(reader, window);
    assert_next_is(reader, NULL);
    jfr_reader_free(reader);
    window_free(window);
    buffer_release(bytes);
}

static void any_window_survives_writing_and_reading(void **state)
{
    (void)state;
    for (unsigned seed = 1; seed <= 150; seed++) {
        struct window *window = fixture_random_window(seed);
        struct buffer bytes = {0};
        write_window(window, &bytes);
        assert_holds_only(&bytes, window);
    }
}

static void a_window_of_format_version_1_still_reads(void **state)
{
    (void)state;
    struct buffer bytes = {0};
    assert_int_equal(file_read("tests/fuzz/jfr_reader/version1.jfr", SIZE_MAX, &bytes), 0);
    struct window *expected = fixture_example_window();
    /* That version had no addresses or owners of locks. */
    for (size_t i = 0; i < expected->samples.count; i++)
        expected->samples.items[i].lock = 0;
    assert_holds_only(&bytes, expected);
}

static void joined_compressed_files_read_as_their_windows(void **state)
{
    (void)state;
    struct window *windows[] = {fixture_random_window(1), fixture_empty_window(), fixture_random_window(2)};
    struct buffer bytes = {0};
    for (size_t i = 0; i < COUNT_OF(windows); i++) {
        windows[i]->events.count = 0;
        assert_int_equal(jfr_write_compressed(windows[i], &bytes), 0);
    }
    struct jfr_reader *reader = open_bytes(&bytes);
    for (size_t i = 0; i < COUNT_OF(windows); i++) {
        assert_next_is(reader, windows[i]);
        window_free(windows[i]);
    }
    assert_next_is(reader, NULL);
    jfr_reader_free(reader);

    struct window *window;
    bytes.data[bytes.size / 2] ^= 1;
    assert_int_equal(jfr_read(bytes.data, bytes.size, &window), -EBADMSG);
    buffer_release(&bytes);
}

static void keys_run_on_through_a_file_and_stay_within_31_bits(void **state)
{
    (void)state;
    struct window *window = fixture_random_window(3);
    struct jfr_file file = {.catalog = &fixture_catalog};
    struct buffer bytes = {0};
    assert_int_equal(jfr_write_chunk(&file, window, &bytes), 0);
    uint32_t keys = file.last_key;
    assert_int_equal(jfr_write_chunk(&file, window, &bytes), 0);
    assert_int_equal(file.last_key, 2 * keys);
    file.last_key = INT32_MAX - 1;
    assert_int_equal(jfr_write_chunk(&file, window, &bytes), 0);
    assert_int_equal(file.last_key, keys);

    struct jfr_reader *reader = open_bytes(&bytes);
    for (int i = 0; i < 3; i++)
        assert_next_is(reader, window);
    jfr_reader_free(reader);
    window_free(window);
    buffer_release(&bytes);
}

static void every_cut_is_a_fault_and_no_changed_byte_is_fatal(void **state)
{
    (void)state;
    struct window *example = fixture_example_window();
    struct buffer bytes = {0};
    struct jfr_file file = {.catalog = &fixture_catalog, .started = true};
    assert_int_equal(jfr_write_chunk(&file, example, &bytes), 0);
    window_free(example);
    for (size_t i = 0; i < bytes.size; i++) {
        struct window *window;
        assert_int_equal(jfr_read(bytes.data, i, &window), -EBADMSG);
        bytes.data[i] ^= 0x81;
        int error = jfr_read(bytes.data, bytes.size, &window);
        assert_true(error == 0 || error == -EBADMSG || error == -ENOTSUP);
        assert_int_equal(window != NULL, error == 0);
        window_free(window);
        bytes.data[i] ^= 0x81;
    }
    buffer_release(&bytes);
}

static void a_chunk_of_a_later_format_is_refused_and_the_next_is_read(void **state)
{
    (void)state;
    struct window *example = fixture_example_window();
    struct buffer bytes = {0};
    write_window(example, &bytes);
    /* The version comes before the run id's encoding and length. */
    uint8_t *run_id = memmem(bytes.data, bytes.size, "30313233", 8);
    assert_int_equal(run_id[-3], JFR_FORMAT_VERSION);
    run_id[-3]++;
    write_window(example, &bytes);

    struct jfr_reader *reader = open_bytes(&bytes);
    struct window *window;
    assert_int_equal(jfr_reader_next(reader, &window), -ENOTSUP);
    assert_non_null(strstr(jfr_reader_failure(reader), "later release"));
    assert_next_is(reader, example);
    jfr_reader_free(reader);
    window_free(example);
    buffer_release(&bytes);
}

static void the_writer_refuses_what_it_cannot_store_truly(void **state)
{
    (void)state;
    struct window *window = fixture_empty_window();
    struct buffer bytes = {0};
    window_add_sample(window, &(struct window_sample){.type = SAMPLE_CPU, .value = window->cpu_period + 1});
    assert_int_equal(jfr_write(window, &bytes), -EINVAL);
    window->samples.items[0].value = window->cpu_period * (JFR_MAX_CPU_PERIODS + 1);
    assert_int_equal(jfr_write(window, &bytes), -EFBIG);
    window->failed = true;
    assert_int_equal(jfr_write(window, &bytes), -ENOMEM);
    assert_int_equal(bytes.size, 0);
    window_free(window);
}

static size_t count_values(const struct event_field *fields, size_t count, bool nested)
{
    size_t values = 0;
    for (size_t i = 0; i < count; i++) {
        const struct event_field *field = &fields[i];
        assert_int_equal(field->type != NULL, field->kind == FIELD_POOLED || field->kind == FIELD_STRUCT);
        assert_false(nested && field->kind == FIELD_STRUCT);
        if (field->type)
            assert_in_range(field->type->id, 1, EVENT_MAX_ID);
        values += field->type ? count_values(field->type->fields, field->type->field_count, true) : 1;
    }
    return values;
}

static void every_type_of_the_catalog_is_well_formed_and_survives(void **state)
{
    (void)state;
    struct window *window = fixture_empty_window();
    for (const struct event_type *type = event_catalog.types; type < event_catalog.types + event_catalog.count;
         type++) {
        const struct event_field *fields[EVENT_MAX_VALUES];
        assert_in_range(type->id, 1, EVENT_MAX_ID);
        assert_ptr_equal(event_type_find(type->id), type);
        assert_int_equal(count_values(type->fields, type->field_count, false), event_type_flatten(type, fields));
        window_add_event(window, &(struct window_event){.type = type, .time = window->start},
                         (union window_value[EVENT_MAX_VALUES]){0});
    }
    struct buffer bytes = {0};
    struct window *read;
    assert_int_equal(jfr_write(window, &bytes), 0);
    assert_int_equal(jfr_read(bytes.data, bytes.size, &read), 0);
    assert_same_window(window, read);
    window_free(window);
    window_free(read);
    buffer_release(&bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_window_survives_writing_and_reading),
        cmocka_unit_test(a_window_of_format_version_1_still_reads),
        cmocka_unit_test(joined_compressed_files_read_as_their_windows),
        cmocka_unit_test(keys_run_on_through_a_file_and_stay_within_31_bits),
        cmocka_unit_test(every_cut_is_a_fault_and_no_changed_byte_is_fatal),
        cmocka_unit_test(a_chunk_of_a_later_format_is_refused_and_the_next_is_read),
        cmocka_unit_test(the_writer_refuses_what_it_cannot_store_truly),
        cmocka_unit_test(every_type_of_the_catalog_is_well_formed_and_survives),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
