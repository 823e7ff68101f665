/* A dump that is written in many batches has the totals of one that is not. */
#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#include "cli/common/dump/formats.h"
#include "lib/formats/jfr/reader.h"
#include "lib/formats/proto/pprof.pb-c.h"
#include "lib/util/file.h"
#include "tests/unit/gzip_fixture.h"
#include "tests/unit/window_fixture.h"

#define EXAMPLE "tests/fuzz/jfr_reader/version1.jfr"
#define CPU_TOTAL (3 * 60 * FIXTURE_MS)

static int dump_files(const char *const *files, size_t count, dump_format *format, const char *type, struct buffer *out)
{
    struct selection selection = {.files = files, .file_count = count, .type = type};
    int fd = memfd_create("dump", MFD_CLOEXEC);
    assert_true(fd >= 0);
    int error = format(&selection, fd, 1);
    assert_int_equal(lseek(fd, 0, SEEK_SET), 0);
    assert_int_equal(file_read_fd(fd, SIZE_MAX, out), 0);
    close(fd);
    selection_release(&selection);
    return error;
}

/* The example as another run's, since one run's time counts once however often it is given. */
static int copy_example(char run, char path[32])
{
    struct buffer bytes = {0};
    struct buffer id = {0};
    struct window *window = fixture_example_window();
    int fd = memfd_create("copy", MFD_CLOEXEC);

    buffer_append_hex(&id, window->run_id, sizeof(window->run_id));
    assert_int_equal(file_read(EXAMPLE, SIZE_MAX, &bytes), 0);
    char *found = memmem(bytes.data, bytes.size, id.data, id.size);
    assert_non_null(found);
    memset(found, run, id.size);
    assert_int_equal(file_write_all(fd, bytes.data, bytes.size), 0);
    snprintf(path, 32, "/proc/self/fd/%d", fd);
    window_free(window);
    buffer_release(&id);
    buffer_release(&bytes);
    return fd;
}

/* Each of three windows is a batch of its own. */
static int dump(dump_format *format, const char *type, struct buffer *out)
{
    char paths[2][32];
    const int fds[] = {copy_example('a', paths[0]), copy_example('b', paths[1])};
    const int error = dump_files((const char *[]){EXAMPLE, paths[0], paths[1]}, 3, format, type, out);

    close(fds[0]);
    close(fds[1]);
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
    assert_int_equal(profile->n_sample_types, 13);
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

/* This format reads its input twice. */
static void jfr_is_made_from_a_pipe_as_from_a_file(void **state)
{
    (void)state;
    struct buffer example = {0}, outputs[2] = {0};
    char pipe_path[32];
    int ends[2];
    assert_int_equal(file_read(EXAMPLE, SIZE_MAX, &example), 0);
    assert_int_equal(pipe2(ends, O_NONBLOCK), 0);
    assert_int_equal(file_write_all(ends[1], example.data, example.size), 0);
    close(ends[1]);
    snprintf(pipe_path, sizeof(pipe_path), "/proc/self/fd/%d", ends[0]);
    assert_int_equal(dump_files((const char *[]){EXAMPLE}, 1, dump_jfr, NULL, &outputs[0]), 0);
    assert_int_equal(dump_files((const char *[]){pipe_path}, 1, dump_jfr, NULL, &outputs[1]), 0);
    assert_int_equal(outputs[1].size, outputs[0].size);
    assert_memory_equal(outputs[1].data, outputs[0].data, outputs[0].size);
    close(ends[0]);
    buffer_release(&example);
    buffer_release(&outputs[0]);
    buffer_release(&outputs[1]);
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
        cmocka_unit_test(jfr_is_made_from_a_pipe_as_from_a_file),
        cmocka_unit_test(otlp_is_refused_beyond_one_batch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
