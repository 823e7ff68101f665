/* --since and --until, where they fall inside a run of wall samples. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#include "cli/common/selection.h"
#include "lib/formats/jfr/writer.h"
#include "lib/util/file.h"
#include "tests/unit/window_fixture.h"

#define SECOND (1000 * FIXTURE_MS)
#define PERIOD (100 * FIXTURE_MS)

static int add_up(void *total, struct window *window)
{
    for (size_t i = 0; i < window->samples.count; i++) {
        const struct window_sample *sample = &window->samples.items[i];
        assert_in_range(sample->time, window->start, window->end - 1);
        assert_in_range(sample->time + sample->extent, sample->time, window->end - 1);
        *(int64_t *)total += sample->value;
    }
    return 0;
}

/* Of a thread that is parked for all of a 15 s window. The period counts from the window's start. */
static int64_t wall_time_between(int64_t since, int64_t until)
{
    struct window *window = fixture_empty_window();
    const struct window_sample run = {.type = SAMPLE_WALL,
                                      .state = THREAD_PARKED,
                                      .time = window->start + PERIOD / 2,
                                      .extent = 15 * SECOND - PERIOD,
                                      .value = 15 * SECOND};
    char path[32];
    struct selection selection = {.files = (const char *[]){path},
                                  .file_count = 1,
                                  .query = {.since = window->start + since, .until = window->start + until}};
    struct buffer bytes = {0};
    int64_t total = 0;
    int fd = memfd_create("recording", MFD_CLOEXEC);

    snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
    window_add_sample(window, &run);
    assert_int_equal(jfr_write(window, &bytes), 0);
    assert_int_equal(file_write_all(fd, bytes.data, bytes.size), 0);
    assert_int_equal(selection_read(&selection, add_up, &total), 0);
    selection_release(&selection);
    buffer_release(&bytes);
    window_free(window);
    close(fd);
    return total;
}

static void a_long_wait_counts_for_as_long_as_the_period(void **state)
{
    (void)state;
    assert_int_equal(wall_time_between(-SECOND, 20 * SECOND), 15 * SECOND);
    assert_int_equal(wall_time_between(5 * SECOND, 20 * SECOND), 10 * SECOND);
    assert_int_equal(wall_time_between(0, 2 * SECOND), 2 * SECOND);
    assert_int_equal(wall_time_between(3 * SECOND, 7 * SECOND), 4 * SECOND);
    assert_int_equal(wall_time_between(SECOND, SECOND + PERIOD / 2), 0);
}

static void adjacent_periods_add_up(void **state)
{
    (void)state;
    static const int64_t observations[] = {PERIOD / 2, 7 * SECOND + PERIOD / 2, 15 * SECOND - PERIOD / 2};
    for (size_t i = 0; i < COUNT_OF(observations); i++) {
        for (int64_t edge = observations[i] - 1; edge <= observations[i] + 1; edge++)
            assert_int_equal(wall_time_between(0, edge) + wall_time_between(edge, 15 * SECOND), 15 * SECOND);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_wait_counts_for_as_long_as_the_period),
        cmocka_unit_test(adjacent_periods_add_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
