/* Sealing, its schedule, a failing store, and recovery. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "exporter/schedule.h"
#include "lib/drain/recover.h"
#include "lib/drain/status.h"
#include "lib/util/compress.h"
#include "lib/util/file.h"
#include "ring/ring.h"
#include "tests/unit/run_fixture.h"

#define HOUR_NS (3600 * (int64_t)NS_PER_S)
/* Nothing is sent in these tests: no sending thread is started. */
#define ENDPOINT "otlp.endpoint=http://127.0.0.1:9"

static struct buffer version_1_ring, version_1_window;

static const char *path_of(size_t index, enum store_file file)
{
    assert_true(index < run_windows());
    run.text.size = 0;
    store_append_path(&run.text, "store", &run.listing.entries.items[index], file);
    return buffer_text(&run.text);
}

static void seal_unread(void)
{
    assert_int_equal(journal_seal(&run.journal, (struct ending){0}), 0);
}

/* Leaves the ring file as an exporter does that dies just before it finishes its first seal. */
static void undo_finish(void)
{
    run.jvm->seals->stored = 0;
    ring_release(run.jvm, (const uint64_t[RING_MAX_RINGS]){0});
}

static int recover_into(const char *store, bool wins, const char *path, struct recovered *recovered)
{
    return recover(&(struct recovery){run.journal.outbox, store, wins}, path, recovered);
}

static void windows_have_no_gaps_whatever_the_noise_in_the_clocks(void **state)
{
    int64_t end = (int64_t)run.jvm->header.start_epoch_ns;

    (void)state;
    for (uint64_t number = 1; number <= 5; number++) {
        run_sample("work");
        run.jvm->state->epoch_offset += number % 2 ? 90000000 : -70000000;

        const struct window *window = run_seal();

        assert_int_equal(window->number, number);
        assert_int_equal(window->start, end);
        assert_int_equal(run_total(SAMPLE_CPU), RUN_PERIOD);
        assert_int_equal(ring_used(run.jvm), 0);
        end = window->end;
    }
    assert_int_equal(run_windows(), 5);
}

static void a_step_of_the_wall_clock_moves_a_window_and_keeps_its_length(void **state)
{
    const int64_t first_end = run_seal()->end;
    const uint64_t first_seal = run.journal.last.end_time;

    (void)state;
    run.jvm->state->epoch_offset -= 2 * HOUR_NS;

    const struct window *window = run_seal();

    assert_int_equal(window->start, first_end - 2 * HOUR_NS);
    assert_int_equal(window->end - window->start, run.journal.last.end_time - first_seal);
    run.jvm->state->epoch_offset += 2 * HOUR_NS;
    run_seal();
    assert_int_equal(run_windows(), 3);
}

static void a_half_done_seal_is_redone_byte_for_byte(void **state)
{
    struct buffer first = {0};
    struct buffer again = {0};

    (void)state;
    run_sample("sealed");
    seal_unread();

    char *path = strdup(path_of(0, STORE_JFR));

    assert_int_equal(file_read(path, SIZE_MAX, &first), 0);
    assert_int_equal(unlink(path), 0);
    undo_finish();
    run_sample("later");
    assert_int_equal(journal_resume(&run.journal), 0);
    assert_int_equal(file_read(path, SIZE_MAX, &again), 0);
    assert_int_equal(first.size, again.size);
    assert_memory_equal(first.data, again.data, first.size);
    assert_string_equal(run_stack_text(run_seal()->samples.items[0].stack), "Shop.later");
    free(path);
    buffer_release(&first);
    buffer_release(&again);
}

static void a_window_that_was_committed_and_sent_is_not_marked_again(void **state)
{
    (void)state;
    run_configure(ENDPOINT);
    seal_unread();
    assert_int_equal(unlink(path_of(0, STORE_MARKER)), 0);
    undo_finish();
    assert_int_equal(journal_resume(&run.journal), 0);
    assert_int_equal(run.jvm->seals->stored, 1);
    assert_int_equal(access(path_of(0, STORE_MARKER), F_OK), -1);
}

static void a_window_that_keeps_killing_exporters_is_given_up(void **state)
{
    (void)state;
    run_sample("poison");
    seal_unread();
    assert_int_equal(unlink(path_of(0, STORE_JFR)), 0);
    undo_finish();
    exporter_status(run.jvm)->store.attempts = JOURNAL_ATTEMPTS;
    assert_int_equal(window_counter(run_seal(), "lost.windows"), 1);
    assert_int_equal(run_windows(), 1);
    assert_non_null(strstr(run_said(), "a window is lost"));
}

static void formats_and_the_off_switch_are_obeyed(void **state)
{
    (void)state;
    seal_unread();
    assert_int_equal(access(path_of(0, STORE_PPROF), F_OK), 0);
    assert_int_equal(access(path_of(0, STORE_MARKER), F_OK), -1);
    run_configure("store.formats=jfr");
    seal_unread();
    assert_int_equal(access(path_of(1, STORE_PPROF), F_OK), -1);
    run_configure("enabled=false");
    run_sample("last");
    seal_unread();
    seal_unread();
    assert_int_equal(run_windows(), 3);
}

static void a_failing_store_loses_windows_and_is_reported_once(void **state)
{
    (void)state;
    conf_fixture_write("store", "in the way");
    for (int i = 0; i < 3; i++) {
        run_sample("work");
        seal_unread();
    }
    assert_int_equal(ring_used(run.jvm), 0);
    assert_non_null(strstr(run_said(), "Windows are lost"));
    assert_string_equal(strchr(buffer_text(&run.text), '\n'), "\n");
    assert_true(exporter_status(run.jvm)->store.failure.lasting);
    assert_int_equal(unlink("store"), 0);
    run_seal();
    assert_int_equal(ring_counter(run.jvm, RING_COUNTER_LOST_WINDOWS), 3);
    assert_non_null(strstr(run_said(), "can be written again"));
    assert_false(exporter_status(run.jvm)->store.failure.lasting);
}

static void with_an_endpoint_they_wait_in_memory(void **state)
{
    struct delivery_status status;

    (void)state;
    run_configure(ENDPOINT);
    conf_fixture_write("store", "in the way");
    seal_unread();
    delivery_get_status(run.journal.outbox.delivery, &status);
    assert_int_equal(status.backlog_in_memory, 1);
    assert_int_equal(ring_counter(run.jvm, RING_COUNTER_LOST_WINDOWS), 0);
    assert_non_null(strstr(run_said(), "sent from memory"));
}

static void seals_fall_due(void **state)
{
    static const uint8_t bulk[RING_MAX_RECORD / 2];
    const struct ring_record record = {0};
    struct schedule schedule = {.last_seal = 1000};

    (void)state;
    run_configure("window=5s,min.uptime=8s");
    assert_int_equal(schedule_next(&schedule, run.jvm, &run.conf), 1000 + 8 * NS_PER_S);
    schedule.has_sealed = true;
    run_record(0, &record, sizeof(record), bulk, sizeof(bulk));
    assert_int_equal(schedule_next(&schedule, run.jvm, &run.conf), 1000 + 5 * NS_PER_S);
    run.jvm->state->window_stretch = 3;
    assert_int_equal(schedule_next(&schedule, run.jvm, &run.conf), 1000 + 15 * NS_PER_S);
    run_record(1, &record, sizeof(record), bulk, sizeof(bulk));
    assert_int_equal(schedule_next(&schedule, run.jvm, &run.conf), 1000 + NS_PER_S);
    schedule.has_sealed = false;
    assert_int_equal(schedule_next(&schedule, run.jvm, &run.conf), 1000);
    schedule.has_sealed = true;
    run.jvm->state->seals_wanted++;
    assert_in_range(schedule_next(&schedule, run.jvm, &run.conf), 1001, NS_PER_S);
}

static void a_dead_jvm_is_recovered_once_under_its_own_name_and_times(void **state)
{
    struct recovered recovered;

    (void)state;
    run_backdate(7 * NS_PER_S);
    run_sample("last");

    const struct ring_header header = run.jvm->header;
    const uint64_t length = ring_now() - header.start_time;

    run.jvm->state->heartbeat = header.start_time + length;
    run.jvm->state->phase = RING_PHASE_CRASHED;
    run.jvm->state->end_detail = 11;
    assert_int_equal(recover_into("other", false, run.path, &recovered), -EBUSY);
    run_kill();
    assert_int_equal(ring_file_try_lock(run.journal.file, RING_LOCK_DRAIN), 0);
    assert_int_equal(recover_into("other", false, run.path, &recovered), -EBUSY);
    ring_file_unlock(run.journal.file, RING_LOCK_DRAIN);
    assert_int_equal(recover_into("other", false, run.path, &recovered), 0);
    assert_string_equal(recovered.service, "shop");
    assert_int_equal(recover_into("other", false, run.path, &recovered), -EBUSY);
    assert_int_equal(run_windows(), 1);

    const struct window *window = run_window(0);

    assert_int_equal(window->start, header.start_epoch_ns);
    assert_int_equal(window->end, header.start_epoch_ns + length);
    assert_string_equal(run_stack_text(window->samples.items[0].stack), "Shop.last");
    assert_string_equal(window_attribute(window, "ringprof.jvm.end"), "crashed");
    assert_int_equal(window->events.items[0].type->id, EVENT_JVM_END);
    assert_int_equal(window->values.items[1].number, 11);
}

static void recovery_keeps_the_file_until_some_store_takes_it(void **state)
{
    struct recovered recovered;

    (void)state;
    run_configure("store.dir=blocked");
    conf_fixture_write("blocked", "in the way");
    run_sample("last");
    run_kill();
    for (int i = 0; i <= JOURNAL_ATTEMPTS; i++)
        assert_int_equal(recover_into("blocked/too", false, run.path, &recovered), -ENOTDIR);
    assert_int_equal(recover_into("store", false, run.path, &recovered), 0);
    assert_string_equal(window_attribute(run_window(0), "ringprof.jvm.end"), "killed");
    assert_int_equal(run_total(SAMPLE_CPU), RUN_PERIOD);
    assert_in_range(run.window->samples.items[0].time, run.window->start + 1, run.window->end);
}

static void a_finished_run_adds_no_window(void **state)
{
    struct recovered recovered;

    (void)state;
    assert_int_equal(journal_end(&run.journal, (struct ending){ENDING_EXITED, 0}), 0);
    run_kill();
    assert_int_equal(recover_into("", false, run.path, &recovered), 0);
    assert_int_equal(run_windows(), 1);
    assert_null(window_attribute(run_window(0), "ringprof.jvm.end"));
    assert_int_equal(access(run.path, F_OK), -1);
}

static void a_discarded_run_leaves_nothing(void **state)
{
    struct recovered recovered;

    (void)state;
    run_sample("brief");
    run.jvm->state->phase = RING_PHASE_DISCARDED;
    run_kill();
    assert_int_equal(recover_into("", false, run.path, &recovered), 0);
    assert_int_equal(access("store", F_OK), -1);
    assert_int_equal(access(run.path, F_OK), -1);
}

static void what_is_planted_among_ring_files_is_left_alone(void **state)
{
    const char *junk = "./ringprof-00000000000000000000000000000002.ring";
    struct intern paths = {0};
    struct recovered recovered;

    (void)state;
    run_kill();
    assert_int_equal(symlink(run.path, "ringprof-00000000000000000000000000000000.ring"), 0);
    assert_int_equal(mkfifo("ringprof-00000000000000000000000000000001.ring", 0600), 0);
    conf_fixture_write(junk, "junk");
    assert_int_equal(chmod(junk, 0600), 0);
    assert_int_equal(recover_find(".", &paths), 0);
    assert_int_equal(paths.count, 2);
    assert_int_equal(recover_into("", false, junk, &recovered), -EPROTO);
    assert_int_equal(chmod(run.path, 0666), 0);
    assert_int_equal(recover_into("", false, run.path, &recovered), -EBUSY);
    assert_int_equal(access(junk, F_OK) + access(run.path, F_OK), 0);
    intern_release(&paths);
}

static void plant(const char *path, const void *data, size_t size)
{
    char *folder = strdup(path);

    for (char *slash = strchr(folder, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        (void)mkdir(folder, 0700);
        *slash = '/';
    }
    free(folder);
    assert_int_equal(file_write_atomic(path, data, size, 0600), 0);
}

static void a_kill_in_a_cgroup_that_counted_one_is_an_oom_kill(void **state)
{
    (void)state;
    assert_string_equal(ending_name(ending_of(run.jvm, 1).kind), "oom_killed");
}

static void assert_version_1_contents(const struct window *window)
{
    assert_string_equal(window_attribute(window, "service.name"), "shop");
    assert_string_equal(window_attribute(window, "ringprof.jvm.end"), "killed");
    assert_string_equal(window_setting(window, "window"), "15s");
    assert_int_equal(window->number, 1);
    assert_int_equal(window->start / 1000000000, 1772366400);
    assert_int_equal(run_total(SAMPLE_CPU), 3 * RUN_PERIOD);
    assert_int_equal(run_total(SAMPLE_WALL), 2 * RUN_PERIOD);
    assert_int_equal(run_total(SAMPLE_ALLOC), 120);
    assert_int_equal(run_total(SAMPLE_LIVE), 1000);
    assert_int_equal(run_total(SAMPLE_LOCK), 6);
    assert_int_equal(run_total(SAMPLE_PROBE), 9);
    assert_int_equal(window->events.count, 2);
    assert_int_equal(window_counter(window, "lost.damaged_records"), 0);
    assert_string_equal(run_stack_text(window->samples.items[0].stack),
                        "[truncated];shop.Cart.total;shop.Cart$$Lambda.apply;call_stub;[libz.so]");
}

/* These two files were written by the first release. Never make them anew. */
static void a_ring_file_of_version_1_is_recovered(void **state)
{
    struct buffer bytes = {0};
    struct recovered recovered;

    (void)state;
    assert_int_equal(decompress_zstd(version_1_ring.data, version_1_ring.size, 1 << 20, &bytes), 0);
    plant("old.ring", bytes.data, bytes.size);
    buffer_release(&bytes);
    assert_int_equal(recover_into("store", true, "./old.ring", &recovered), 0);
    assert_version_1_contents(run_window(0));
}

static void a_window_of_version_1_is_listed_and_read(void **state)
{
    (void)state;
    plant("store/shop/20260301T120000.000Z-000102030405060708090a0b0c0d0e0f-000001-1000ms.jfr.zst",
          version_1_window.data, version_1_window.size);
    assert_version_1_contents(run_window(0));
    assert_int_equal(run.listing.entries.items[0].name.end, run.window->end);
}

static int read_old_files(void **state)
{
    (void)state;
    return file_read("tests/unit/data/version-1.ring.zst", SIZE_MAX, &version_1_ring) ||
           file_read("tests/unit/data/version-1.jfr.zst", SIZE_MAX, &version_1_window);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN_TEST(windows_have_no_gaps_whatever_the_noise_in_the_clocks),
        RUN_TEST(a_step_of_the_wall_clock_moves_a_window_and_keeps_its_length),
        RUN_TEST(a_half_done_seal_is_redone_byte_for_byte),
        RUN_TEST(a_window_that_was_committed_and_sent_is_not_marked_again),
        RUN_TEST(a_window_that_keeps_killing_exporters_is_given_up),
        RUN_TEST(formats_and_the_off_switch_are_obeyed),
        RUN_TEST(a_failing_store_loses_windows_and_is_reported_once),
        RUN_TEST(with_an_endpoint_they_wait_in_memory),
        RUN_TEST(seals_fall_due),
        RUN_TEST(a_dead_jvm_is_recovered_once_under_its_own_name_and_times),
        RUN_TEST(recovery_keeps_the_file_until_some_store_takes_it),
        RUN_TEST(a_finished_run_adds_no_window),
        RUN_TEST(a_discarded_run_leaves_nothing),
        RUN_TEST(what_is_planted_among_ring_files_is_left_alone),
        RUN_TEST(a_kill_in_a_cgroup_that_counted_one_is_an_oom_kill),
        RUN_TEST(a_ring_file_of_version_1_is_recovered),
        RUN_TEST(a_window_of_version_1_is_listed_and_read),
    };

    return cmocka_run_group_tests(tests, read_old_files, NULL);
}
