/* Merging and thinning the store's old windows: what stays true, and what a kill, a reader or a rival sees. */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/hex.h"
#include "cli/common/selection.h"
#include "lib/formats/jfr/writer.h"
#include "lib/formats/pprof.h"
#include "lib/store/census.h"
#include "lib/store/compact.h"
#include "lib/store/folder.h"
#include "lib/store/retention.h"
#include "lib/window/fields.h"
#include "lib/window/thin.h"
#include "tests/unit/conf_fixture.h"
#include "tests/unit/window_fixture.h"

#define SECOND (1000 * FIXTURE_MS)
#define LENGTH (15 * SECOND)
#define DAY (86400 * SECOND)
#define ROOMY (256 << 20)
#define KILLED 9

enum {
    ENDPOINTS = 5,
    PAUSES = 40,
    DEADLOCKED_WINDOW = 5,
};

/* The process ends just before this many more files have appeared or gone. */
static int steps_to_live;

static void step(void)
{
    if (steps_to_live && !--steps_to_live)
        _exit(KILLED);
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming) */
int __real_renameat(int from_folder, const char *from, int to_folder, const char *to);
int __wrap_renameat(int from_folder, const char *from, int to_folder, const char *to);
int __real_unlinkat(int folder, const char *name, int flags);
int __wrap_unlinkat(int folder, const char *name, int flags);

int __wrap_renameat(int from_folder, const char *from, int to_folder, const char *to)
{
    step();
    return __real_renameat(from_folder, from, to_folder, to);
}

int __wrap_unlinkat(int folder, const char *name, int flags)
{
    step();
    return __real_unlinkat(folder, name, flags);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming) */

static void add_event(struct window *window, enum event_type_id id, int64_t duration, const union window_value *values)
{
    const struct event_type *type = event_catalog.types;

    while (type->id != id)
        type++;
    window_add_event(window, &(struct window_event){.type = type, .time = window->start, .duration = duration}, values);
}

/* Each CPU sample is in a request of its own, and a quarter of them are under shop/Hot.run. */
static void add_work(struct window *window, int index, int count)
{
    union window_value values[EVENT_MAX_VALUES] = {0};
    struct window_link link = {{1, (uint8_t)window->number, (uint8_t)index, (uint8_t)(index >> 8)}, {1}};
    char text[128] = "";

    snprintf(text, sizeof(text), "shop/%s.run;shop/Step%lx.call;shop/Leaf%lx.work", index % 4 ? "Cold" : "Hot",
             random(), random());

    struct window_sample sample = {.time = window->start + LENGTH * index / count,
                                   .value = window->cpu_period,
                                   .stack = fixture_stack(window, text),
                                   .link = window_add_link(window, &link)};

    window_add_sample(window, &sample);
    snprintf(text, sizeof(text), "%d", index % ENDPOINTS);
    values[0].number = window_add_string(window, text);
    values[1].number = 1 + index % 7;
    memset(text, 0, sizeof(text));
    hex_format(text, link.trace_id, sizeof(link.trace_id));
    values[2].number = window_add_string(window, text);
    add_event(window, EVENT_REQUEST, (1 + index) * FIXTURE_MS, values);
}

static struct window *make_window(uint8_t run, int index, int samples)
{
    const union window_value none[EVENT_MAX_VALUES] = {0};
    struct window *window = fixture_empty_window();
    const uint32_t thread = window_add_thread(window, &(struct window_thread){.os_id = 7});
    const uint32_t stack = fixture_stack(window, "shop/Main.main;shop/Cache.put");

    window->run_id[0] = run;
    window->number = (uint64_t)index + 1;
    window->start += index * LENGTH;
    window->end += index * LENGTH;
    for (int i = 0; i < samples; i++)
        add_work(window, i, samples);
    for (int i = 0; i < PAUSES; i++)
        add_event(window, EVENT_GC_PHASE_PAUSE, (1 + i + index) * FIXTURE_MS, none);
    if (index == DEADLOCKED_WINDOW)
        add_event(window, EVENT_DEADLOCK, 0, none);
    window_add_sample(window, &(struct window_sample){.type = SAMPLE_WALL,
                                                      .time = window->start,
                                                      .value = LENGTH,
                                                      .extent = LENGTH - window->wall_period,
                                                      .thread = thread,
                                                      .stack = stack});
    window_add_sample(
        window, &(struct window_sample){
                    .type = SAMPLE_LIVE, .time = window->start, .value = 1000 + index, .count = 1, .stack = stack});
    window_add_sample(
        window, &(struct window_sample){
                    .type = SAMPLE_NATIVE, .time = window->start, .value = 5000 + index, .count = 1, .stack = stack});
    return window;
}

static void put_file(uint8_t run, int index, enum store_file file, const struct buffer *bytes)
{
    struct window *window = make_window(run, index, 0);
    const struct store_name name = store_name_of(window);
    const int store = store_make("store", CONF_ACCESS_OWNER);
    const int folder = store_make_folder(store, "shop", CONF_ACCESS_OWNER);

    assert_int_equal(store_write(folder, &name, file, bytes->data, bytes->size, CONF_ACCESS_OWNER), 0);
    close(folder);
    close(store);
    window_free(window);
}

static void put_run(uint8_t run, int windows, int samples)
{
    srandom(run);
    for (int index = 0; index < windows; index++) {
        struct window *window = make_window(run, index, samples);
        struct buffer jfr = {0};
        struct buffer pprof = {0};

        assert_int_equal(jfr_write_compressed(window, &jfr), 0);
        assert_int_equal(pprof_write_compressed(window, &pprof), 0);
        put_file(run, index, STORE_PPROF, &pprof);
        put_file(run, index, STORE_JFR, &jfr);
        buffer_release(&jfr);
        buffer_release(&pprof);
        window_free(window);
    }
}

/* Return: the last result. */
static int compact(uint64_t size, int64_t now)
{
    struct compactor compactor = {.store_dir = "store", .ceiling = {size, true}, .age = 7 * DAY};
    int result;

    while ((result = compact_once(&compactor, now)) > 0)
        continue;
    compactor_release(&compactor);
    return result;
}

struct found {
    /* Thinning changes none of these. */
    struct {
        int64_t time, totals[SAMPLE_TYPE_COUNT], requests[ENDPOINTS];
        int64_t pauses, longest_pause, deadlocks, samples_without_request;
    } exact;
    int64_t hot, cpu_samples, windows, thinned;
};

static bool has_request(const struct window *window, const struct window_sample *sample)
{
    char trace[33] = "";

    hex_format(trace, window_link(window, sample->link)->trace_id, 16);
    for (size_t i = 0; i < window->events.count; i++)
        if (window->events.items[i].type->id == EVENT_REQUEST &&
            strcmp(window_event_text(window, &window->events.items[i], "traceId"), trace) == 0)
            return true;
    return false;
}

static int add_to_found(void *context, struct window *window)
{
    struct found *found = context;

    found->exact.time += window->end - window->start;
    found->windows += window->end > window->start;
    found->thinned += window_counter(window, COUNTER_THINNED);
    for (size_t i = 0; i < window->samples.count; i++) {
        const struct window_sample *sample = &window->samples.items[i];
        const struct window_stack stack = window_stack(window, sample->stack);
        const uint32_t root = window_frame(window, stack.frames[stack.depth - 1])->method;

        found->exact.totals[sample->type] += sample->value;
        if (strcmp(window_string(window, window_method(window, root)->class_name), "shop/Hot") == 0)
            found->hot += sample->value;
        found->cpu_samples += sample->type == SAMPLE_CPU;
        found->exact.samples_without_request += sample->type == SAMPLE_CPU && !has_request(window, sample);
    }
    for (size_t i = 0; i < window->events.count; i++) {
        const struct window_event *event = &window->events.items[i];

        if (event->type->id == EVENT_REQUEST)
            found->exact.requests[*window_event_text(window, event, "endpoint") - '0'] +=
                window_event_number(window, event, "count");
        found->exact.deadlocks += event->type->id == EVENT_DEADLOCK;
        if (event->type->id != EVENT_GC_PHASE_PAUSE)
            continue;
        found->exact.pauses += window_event_count(event);
        if (event->duration > found->exact.longest_pause)
            found->exact.longest_pause = event->duration;
    }
    return 0;
}

static struct found read_selection(struct selection *selection)
{
    struct found found = {0};

    assert_int_equal(selection_read(selection, add_to_found, &found), 0);
    assert_int_equal(selection->damaged, 0);
    return found;
}

static struct found read_period(int64_t since, int64_t until)
{
    struct selection selection = {
        .store = "store", .query = {.since = since, .until = until}, .as_stored = true, .told_coarseness = true};
    const struct found found = read_selection(&selection);

    selection_release(&selection);
    return found;
}

static struct found assert_unchanged(const struct found *before)
{
    const struct found now = read_period(0, 0);

    assert_memory_equal(&now.exact, &before->exact, sizeof(now.exact));
    return now;
}

static size_t count_files(const char *pattern)
{
    glob_t files;
    const size_t count = glob(pattern, 0, NULL, &files) == 0 ? files.gl_pathc : 0;

    globfree(&files);
    return count;
}

static uint64_t store_bytes(void)
{
    const int store = store_open("store");
    struct census census;

    assert_int_equal(census_take(store, FIXTURE_START + DAY, &census), 0);
    census_release(&census);
    close(store);
    return census.bytes;
}

static void with_room_old_windows_are_merged_and_keep_every_sample(void **state)
{
    (void)state;
    put_run(1, 21, 20);

    const struct found before = read_period(0, 0);

    assert_int_equal(compact(ROOMY, FIXTURE_START + 30 * LENGTH), 0);
    assert_int_equal(assert_unchanged(&before).windows, 21);
    assert_int_equal(compact(ROOMY, FIXTURE_START + DAY), 0);

    const struct found after = assert_unchanged(&before);

    assert_int_equal(after.windows, 2);
    assert_int_equal(after.cpu_samples, 21 * 20);
    assert_int_equal(after.hot, before.hot);
    assert_int_equal(after.thinned, 0);
}

static void a_full_store_gives_up_detail_and_keeps_totals_snapshots_links_and_rare_events(void **state)
{
    const int64_t minute = FIXTURE_START + 8 * LENGTH;

    (void)state;
    put_run(1, 41, 400);

    const uint64_t size = store_bytes() / 4;
    const struct found before = read_period(0, 0);

    assert_int_equal(before.exact.deadlocks, 1);
    assert_int_equal(before.exact.samples_without_request, 0);
    assert_int_equal(compact(size, FIXTURE_START + 41 * LENGTH), 0);
    assert_in_range(store_bytes(), size / 8, size);

    const struct found after = assert_unchanged(&before);
    const struct found part = read_period(minute, minute + 4 * LENGTH);

    assert_in_range(after.cpu_samples, 400, before.cpu_samples / 3);
    assert_true(fabs((double)after.hot / (double)before.hot - 1) < 0.1);
    assert_int_equal(part.exact.totals[SAMPLE_CPU], 16 * SECOND);
    assert_int_equal(part.exact.totals[SAMPLE_WALL], 4 * LENGTH);
    assert_in_range(part.exact.totals[SAMPLE_LIVE], 1011, 1039);
    assert_in_range(part.exact.totals[SAMPLE_NATIVE], 5011, 5039);
}

static pid_t compact_in_child(int steps, uint64_t size)
{
    const pid_t child = fork();

    if (child == 0) {
        steps_to_live = steps;

        const int result = compact(size, FIXTURE_START + DAY);

        _exit(result == 0 || result == -EBUSY ? 0 : 1);
    }
    assert_true(child > 0);
    return child;
}

static int status_of(pid_t child)
{
    int status;

    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFEXITED(status));
    return WEXITSTATUS(status);
}

static void a_kill_at_any_step_loses_and_doubles_nothing(void **state)
{
    int status = KILLED;
    uint8_t run = 0;

    (void)state;
    while (status == KILLED) {
        put_run(++run, 7, 4);

        const struct found before = read_period(0, 0);

        status = status_of(compact_in_child(run, ROOMY));
        (void)assert_unchanged(&before);
        assert_int_equal(compact(ROOMY, FIXTURE_START + DAY), 0);
        assert_int_equal(assert_unchanged(&before).windows, 2 * run);
        assert_int_equal(count_files("store/shop/*.jfr.zst"), 2 * run);
        assert_int_equal(count_files("store/shop/*.pb.gz"), 2 * run);
    }
    assert_int_equal(status, 0);
    assert_true(run > 2 + 2 * 6);
}

static void unsent_and_damaged_windows_are_left_as_they_are(void **state)
{
    struct buffer junk = {0};

    (void)state;
    put_run(1, 12, 4);
    buffer_append_text(&junk, "junk");
    put_file(1, 3, STORE_MARKER, &junk);
    put_file(1, 7, STORE_JFR, &junk);
    buffer_release(&junk);
    assert_int_equal(compact(4096, FIXTURE_START + DAY), 0);
    assert_int_equal(count_files("store/shop/*-000004-*"), 3);
    assert_int_equal(count_files("store/shop/*-000008-*"), 2);
    assert_int_equal(count_files("store/shop/*-1000000001000000003-45000ms.jfr.zst"), 1);
    assert_int_equal(count_files("store/shop/*.jfr.zst"), 6);
}

static void a_later_releases_window_is_left_as_it_is(void **state)
{
    struct window *later = make_window(1, 3, 4);
    struct buffer jfr = {0};

    (void)state;
    put_run(1, 9, 4);
    window_set_attribute(later, "telemetry.sdk.version", "10.0.0");
    assert_int_equal(jfr_write_compressed(later, &jfr), 0);
    put_file(1, 3, STORE_JFR, &jfr);
    buffer_release(&jfr);
    window_free(later);
    assert_int_equal(compact(4096, FIXTURE_START + DAY), 0);
    assert_int_equal(count_files("store/shop/*-000004-*"), 2);
    assert_int_equal(count_files("store/shop/*.jfr.zst"), 4);
}

static void a_reader_keeps_the_windows_that_it_has_listed(void **state)
{
    struct selection selection = {.store = "store", .as_stored = true};

    (void)state;
    put_run(1, 9, 4);

    const struct found before = read_selection(&selection);

    assert_int_equal(compact(ROOMY, FIXTURE_START + DAY), -EBUSY);
    assert_int_equal(read_selection(&selection).windows, 9);
    selection_release(&selection);
    assert_int_equal(compact(ROOMY, FIXTURE_START + DAY), 0);
    assert_int_equal(assert_unchanged(&before).windows, 2);
}

static void rivals_and_readers_at_once_agree(void **state)
{
    pid_t rivals[3];

    (void)state;
    for (uint8_t run = 1; run <= 2; run++)
        put_run(run, 41, 10);

    const struct found before = read_period(0, 0);

    for (int round = 0; round < 12; round++) {
        for (size_t i = 0; i < COUNT_OF(rivals); i++)
            rivals[i] = compact_in_child(0, 128 << 10);
        usleep((unsigned)round * 2000);
        (void)assert_unchanged(&before);
        for (size_t i = 0; i < COUNT_OF(rivals); i++)
            assert_int_equal(status_of(rivals[i]), 0);
    }
    assert_int_equal(compact(128 << 10, FIXTURE_START + DAY), 0);
    assert_in_range(assert_unchanged(&before).windows, 4, 16);
}

static void retention_lets_merging_try_first(void **state)
{
    const struct retention_time now = {FIXTURE_START + DAY, SECOND};
    struct retention retention = {.merging = true};

    (void)state;
    put_run(1, 20, 4);
    assert_int_equal(conf_fixture_load(NULL, VARIABLES("RINGPROF_STORE_DIR=store"), "retention.size=64KiB"), 0);
    (void)retention_apply(&retention, &conf_fixture.conf, 0, now);
    assert_int_equal(count_files("store/shop/*.jfr.zst"), 20);
    retention.merging = false;
    (void)retention_apply(&retention, &conf_fixture.conf, 0, now);
    assert_in_range(store_bytes(), 1, 64 << 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CONF_TEST(with_room_old_windows_are_merged_and_keep_every_sample),
        CONF_TEST(a_full_store_gives_up_detail_and_keeps_totals_snapshots_links_and_rare_events),
        CONF_TEST(a_kill_at_any_step_loses_and_doubles_nothing),
        CONF_TEST(unsent_and_damaged_windows_are_left_as_they_are),
        CONF_TEST(a_later_releases_window_is_left_as_it_is),
        CONF_TEST(a_reader_keeps_the_windows_that_it_has_listed),
        CONF_TEST(rivals_and_readers_at_once_agree),
        CONF_TEST(retention_lets_merging_try_first),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
