/*
 * week STORE HOURS RAW WINDOW... - fills a store as an exporter at default settings would in that many hours.
 *
 * The given windows take turns, with a load that changes each hour. After each arrival come the exporter's own merging
 * and retention. The last RAW quarters of an hour arrive window by window. To save time, each earlier one arrives
 * already merged. It prints as JSON each hour's true totals, and what merging the raw windows cost.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "lib/formats/jfr/reader.h"
#include "lib/formats/jfr/writer.h"
#include "lib/formats/pprof.h"
#include "lib/store/compact.h"
#include "lib/store/folder.h"
#include "lib/store/plan.h"
#include "lib/store/retention.h"
#include "lib/util/file.h"
#include "lib/window/condense.h"
#include "lib/window/period.h"

#define SECOND ((int64_t)NS_PER_S)
#define LENGTH (15 * SECOND)
#define HOUR (3600 * SECOND)
#define OFFSET (7 * SECOND) /* so that windows lie across the hours */

enum {
    PER_QUARTER = 60,
    PER_HOUR = 4 * PER_QUARTER,
    MOST_HOURS = 168,
    MOST_WINDOWS = 64,
    LOADS = 3,
};

static const int percents[LOADS] = {100, 50, 10};
static const int load_of_hour[] = {2, 2, 1, 0, 0, 0, 0, 1, 0, 0, 0};

static struct window *windows[LOADS][MOST_WINDOWS], *quarters[LOADS];
static int given;
static int64_t origin, truth[MOST_HOURS + 1][SAMPLE_TYPE_COUNT];
static struct conf conf = {.retention = {.age_ns = MOST_HOURS * HOUR, .size = 256 << 20}};
static struct compactor compactor;
static struct retention retention = {.merging = true};
static uint64_t merging_ns, largest;

static void require(bool holds, const char *what)
{
    if (holds)
        return;
    fprintf(stderr, "week: cannot %s\n", what);
    exit(EXIT_FAILURE);
}

static void move(struct window *window, int number, int count)
{
    const int64_t shift = origin + OFFSET + number * LENGTH - window->start;

    window->start += shift;
    window->end = window->start + count * LENGTH;
    window->number = (uint64_t)number + 1;
    for (size_t i = 0; i < window->samples.count; i++)
        window->samples.items[i].time += shift;
    for (size_t i = 0; i < window->events.count; i++)
        window->events.items[i].time += shift;
}

/* Under a lower load, threads are there as long as ever, and do less. */
static struct window *load_window(const char *path, int percent)
{
    struct buffer bytes = {0};
    struct window *window = NULL;
    size_t kept = 0;

    require(file_read(path, JFR_MAX_UNPACKED, &bytes) == 0 && jfr_read(bytes.data, bytes.size, &window) == 0, "read");
    buffer_release(&bytes);
    for (size_t i = 0; i < window->samples.count; i++) {
        const struct window_sample sample = window->samples.items[i];

        if (sample.type == SAMPLE_WALL || profile_is(sample.type, PROFILE_SNAPSHOT) || (int)(i * 37 % 100) < percent)
            window->samples.items[kept++] = sample;
    }
    window->samples.count = kept;
    return window;
}

static struct window *window_at(int load, int number)
{
    struct window *window = windows[load][number % PER_QUARTER % given];

    move(window, number, 1);
    return window;
}

static void add_to_truth(const struct window *window)
{
    const int64_t hour = (window->start - origin) / HOUR;
    const int64_t end = origin + (hour + 1) * HOUR;

    for (size_t i = 0; i < window->samples.count; i++) {
        const struct window_sample *sample = &window->samples.items[i];
        struct window_sample late = *sample;
        const int64_t later = window->end > end && window_narrow_sample(window, &late, end, INT64_MAX) ? late.value : 0;

        truth[hour][sample->type] += sample->value - later;
        truth[hour + 1][sample->type] += later;
    }
}

static struct window *merge_quarter(int load)
{
    struct condenser condenser = {
        .start = origin + OFFSET, .end = origin + OFFSET + PER_QUARTER * LENGTH, .memory = PLAN_MOST_MEMORY};

    for (int number = 0; number < PER_QUARTER; number++) {
        struct window *copy = window_new();

        require(copy && window_merge(copy, window_at(load, number)) == 0 && condenser_add(&condenser, copy) == 0,
                "merge");
        window_free(copy);
    }
    require(condenser_finish(&condenser) == 0, "merge");

    struct window *quarter = condenser.window;

    condenser.window = NULL;
    condenser_release(&condenser);
    return quarter;
}

static void arrive(const struct window *window, int count)
{
    const struct store_name first = store_name_of(window);
    struct store_name last = first;
    struct buffer jfr = {0};
    struct buffer pprof = {0};
    const int store = store_make(conf.store.dir, CONF_ACCESS_OWNER);
    const int folder = store_make_folder(store, "javac", CONF_ACCESS_OWNER);

    last.number += (uint64_t)count - 1;

    const struct store_name name = store_name_merge(&first, &last);

    require(jfr_write_compressed(window, &jfr) == 0 && pprof_write_compressed(window, &pprof) == 0 &&
                store_write(folder, &name, STORE_PPROF, pprof.data, pprof.size, CONF_ACCESS_OWNER) == 0 &&
                store_write(folder, &name, STORE_JFR, jfr.data, jfr.size, CONF_ACCESS_OWNER) == 0,
            "store a window");
    close(folder);
    close(store);
    compactor.growth += (int64_t)(retention_footprint(jfr.size) + retention_footprint(pprof.size));
    buffer_release(&jfr);
    buffer_release(&pprof);
    (void)retention_apply(&retention, &conf, compactor.growth,
                          (struct retention_time){window->end, window->end - origin});
    compactor.growth = 0;
    largest = MAX(largest, retention.ledger.bytes);

    const uint64_t before = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    int result;

    while ((result = compact_once(&compactor, window->end)) > 0)
        continue;
    require(result == 0, "compact the store");
    merging_ns += count == 1 ? clock_ns(CLOCK_THREAD_CPUTIME_ID) - before : 0;
}

static void print_results(int hours, int raw)
{
    printf("{\"start\": %" PRId64 ", \"largest\": %" PRIu64 ", \"merging_ns_per_window\": %" PRIu64 ", \"hours\": [",
           origin / SECOND, largest, merging_ns / (uint64_t)(raw * PER_QUARTER));
    for (int hour = 0; hour < hours; hour++)
        printf("%s{\"cpu\": %" PRId64 ", \"wall\": %" PRId64 ", \"alloc\": %" PRId64 "}", hour ? ", " : "",
               truth[hour][SAMPLE_CPU], truth[hour][SAMPLE_WALL], truth[hour][SAMPLE_ALLOC]);
    puts("]}");
}

int main(int argc, char **argv)
{
    require(argc > 4 && argc - 4 <= MOST_WINDOWS, "run without STORE HOURS RAW WINDOW...");

    const int hours = (int)strtol(argv[2], NULL, 10);
    const int raw = (int)strtol(argv[3], NULL, 10);

    require(raw > 0 && raw <= 4 * hours && hours <= MOST_HOURS, "simulate those hours");
    snprintf(conf.store.dir, sizeof(conf.store.dir), "%s", argv[1]);
    compactor_configure(&compactor, &conf);
    origin = ((int64_t)clock_ns(CLOCK_REALTIME) / HOUR - hours - 1) * HOUR;
    given = argc - 4;
    for (int load = 0; load < LOADS; load++) {
        for (int i = 0; i < given; i++)
            windows[load][i] = load_window(argv[4 + i], percents[load]);
        quarters[load] = raw < 4 * hours ? merge_quarter(load) : NULL;
    }
    for (int number = 0; number < hours * PER_HOUR; number++) {
        const bool is_raw = number >= (4 * hours - raw) * PER_QUARTER;
        const int load = is_raw ? 0 : load_of_hour[(size_t)(number / PER_HOUR) % COUNT_OF(load_of_hour)];
        const struct window *window = window_at(load, number);

        add_to_truth(window);
        if (is_raw) {
            arrive(window, 1);
        } else if (number % PER_QUARTER == 0) {
            move(quarters[load], number, PER_QUARTER);
            arrive(quarters[load], PER_QUARTER);
        }
    }
    print_results(hours, raw);
    return EXIT_SUCCESS;
}
