/* A dump that is written in many batches has the totals of one that is not. */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#include "cli/dump_formats.h"
#include "exporter/jfr/reader.h"
#include "exporter/proto/pprof.pb-c.h"
#include "exporter/util/compress.h"
#include "exporter/util/file.h"
#include "tests/unit/window_fixture.h"

#define EXAMPLE "tests/fuzz/jfr_reader/version1.jfr"
#define CPU_TOTAL (3 * 60 * FIXTURE_MS)

/* Each of three windows is a batch of its own. */
static int dump(dump_format *format, const char *type, struct buffer *out)
{
    static const char *const files[] = {EXAMPLE, EXAMPLE, EXAMPLE};
    struct selection selection = {.files = files, .file_count = COUNT_OF(files), .type = type};
    int fd = memfd_create("dump", MFD_CLOEXEC);
    assert_true(fd >= 0);
    int error = format(&selection, fd, 1);
    assert_int_equal(lseek(fd, 0, SEEK_SET), 0);
    assert_int_equal(file_read_fd(fd, SIZE_MAX, out), 0);
    close(fd);
    selection_release(&selection);
    return error;
}

static void collapsed_stacks_repeat(void **state)
{
    (void)state;
    struct buffer text = {0};
    assert_int_equal(dump(dump_collapsed, "page-faults", &text), 0);
#define LINE "shop.Main.main;java.util.HashMap.put 9\n"
    assert_string_equal(buffer_text(&text), LINE LINE LINE);
    buffer_release(&text);
}

static void pprof_batches_share_their_tables(void **state)
{
    (void)state;
    struct buffer packed = {0};
    struct buffer plain = {0};
    assert_int_equal(dump(dump_pprof, NULL, &packed), 0);
    assert_int_equal(decompress_gzip(packed.data, packed.size, SIZE_MAX, &plain), 0);
    Pprof__Profile *profile = pprof__profile__unpack(NULL, plain.size, plain.data);
    assert_non_null(profile);
    assert_int_equal(profile->n_sample_types, 9);
    assert_int_equal(profile->n_locations, 9);
    int64_t cpu = 0;
    for (size_t i = 0; i < profile->n_samples; i++) {
        assert_int_equal(profile->samples[i]->n_values, profile->n_sample_types);
        cpu += profile->samples[i]->values[0];
    }
    assert_int_equal(cpu, CPU_TOTAL);
    pprof__profile__free_unpacked(profile, NULL);
    buffer_release(&packed);
    buffer_release(&plain);
}

static void jfr_chunks_add_up(void **state)
{
    (void)state;
    struct buffer bytes = {0};
    assert_int_equal(dump(dump_jfr, "cpu", &bytes), 0);
    struct jfr_reader *reader = jfr_reader_new(bytes.data, bytes.size);
    int64_t cpu = 0;
    for (struct window *window; jfr_reader_next(reader, &window) == 1; window_free(window)) {
        for (size_t i = 0; i < window->samples.count; i++)
            cpu += window->samples.items[i].value;
    }
    assert_int_equal(cpu, CPU_TOTAL);
    jfr_reader_free(reader);
    buffer_release(&bytes);
}

static void otlp_is_refused_beyond_one_batch(void **state)
{
    (void)state;
    struct buffer bytes = {0};
    assert_int_equal(dump(dump_otlp, "cpu", &bytes), -ECANCELED);
    assert_int_equal(bytes.size, 0);
    buffer_release(&bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(collapsed_stacks_repeat),
        cmocka_unit_test(pprof_batches_share_their_tables),
        cmocka_unit_test(jfr_chunks_add_up),
        cmocka_unit_test(otlp_is_refused_beyond_one_batch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
