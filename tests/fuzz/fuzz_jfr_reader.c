/* Any bytes are read without harm, and what is read can be thinned, written in every format and read again. */
#include <stdlib.h>

#include "lib/drain/scrub.h"
#include "lib/formats/collapsed.h"
#include "lib/formats/jfr/reader.h"
#include "lib/formats/jfr/writer.h"
#include "lib/formats/otlp.h"
#include "lib/formats/pprof.h"
#include "lib/window/condense.h"
#include "lib/window/merge.h"
#include "lib/window/round.h"

/* Writing more events than this only slows the search down. */
#define MAX_CPU_PERIODS 10000

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static int64_t cpu_time(const struct window *window)
{
    int64_t total = 0;
    for (size_t i = 0; i < window->samples.count; i++) {
        if (window->samples.items[i].type == SAMPLE_CPU)
            total = window_sum(total, window->samples.items[i].value);
    }
    return total;
}

static void write_all_formats(struct window *window)
{
    if (window_round(window) != 0 || !window_is_rounded(window))
        abort();
    struct buffer bytes = {0};
    int64_t cpu = cpu_time(window);
    if ((!cpu || cpu / window->cpu_period <= MAX_CPU_PERIODS) && jfr_write(window, &bytes) == 0) {
        struct window *again;
        if (jfr_read(bytes.data, bytes.size, &again) != 0 || cpu_time(again) != cpu)
            abort();
        window_free(again);
    }
    pprof_write_compressed(window, &bytes);
    buffer_release(&bytes);

    otlp_requests requests = {0};
    otlp_encode(window, &(struct otlp_options){.thread_names = true}, &requests);
    otlp_requests_release(&requests);
    struct collapsed stacks = {0};
    collapsed_add(&stacks, window);
    collapsed_release(&stacks);
}

/* What has been scrubbed is a sound chunk. */
static void scrub_twice(const uint8_t *data, size_t size)
{
    struct scrub_result result;
    struct buffer once = {0};
    struct buffer twice = {0};
    if (scrub_chunk(data, size, "", &once, &result) == 0 && scrub_chunk(once.data, once.size, "", &twice, &result) != 0)
        abort();
    buffer_release(&once);
    buffer_release(&twice);
}

/* As the store does with old windows. Their period comes from their names, which hold no time before 1970. */
static void condense(const uint8_t *data, size_t size, const struct window *whole)
{
    if (whole->start < 0 || whole->end < whole->start || whole->end == INT64_MAX)
        return;
    struct condenser condenser = {.start = whole->start, .end = whole->end, .memory = window_memory(whole) / 3};
    struct jfr_reader *reader = jfr_reader_new(data, size);
    struct window *window;
    for (int result; (result = jfr_reader_next(reader, &window)) != 0; window_free(window)) {
        if (result == 1 && condenser_add(&condenser, window) != 0)
            abort();
    }
    if (condenser_finish(&condenser) == 0)
        write_all_formats(condenser.window);
    condenser_release(&condenser);
    jfr_reader_free(reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    scrub_twice(data, size);
    struct jfr_reader *reader = jfr_reader_new(data, size);
    struct window *merged = window_new();
    if (!reader || !merged)
        abort();
    struct window *window;
    for (int result; (result = jfr_reader_next(reader, &window)) != 0; window_free(window)) {
        if (result == 1 ? window_merge(merged, window) != 0 : !*jfr_reader_failure(reader))
            abort();
    }
    if (merged->samples.count || merged->events.count) {
        condense(data, size, merged);
        write_all_formats(merged);
    }
    window_free(merged);
    jfr_reader_free(reader);
    return 0;
}
