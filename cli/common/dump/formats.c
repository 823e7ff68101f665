#include "cli/common/dump/formats.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/formats/collapsed.h"
#include "lib/formats/jfr/writer.h"
#include "lib/formats/otlp.h"
#include "lib/formats/pprof.h"
#include "lib/util/file.h"
#include "lib/window/merge.h"
#include "lib/window/round.h"
#include "lib/window/totals.h"

static int write_and_empty(int fd, struct buffer *bytes)
{
    int error = file_write_all(fd, bytes->data, bytes->size);
    bytes->size = 0;
    return error;
}

struct collapsed_dump {
    int fd;
    size_t batch_memory;
    struct collapsed stacks;
};

static int add_to_collapsed(void *context, struct window *window)
{
    struct collapsed_dump *dump = context;
    int error = collapsed_add(&dump->stacks, window);
    return error || collapsed_memory(&dump->stacks) < dump->batch_memory ? error
                                                                         : collapsed_write(&dump->stacks, dump->fd);
}

int dump_collapsed(struct selection *selection, int fd, size_t batch_memory)
{
    struct collapsed_dump dump = {.fd = fd, .batch_memory = batch_memory};
    int error = selection_read(selection, add_to_collapsed, &dump);
    if (!error)
        error = selection->samples ? collapsed_write(&dump.stacks, fd) : -ENODATA;
    collapsed_release(&dump.stacks);
    return error;
}

/* Windows merged for a format that keeps no times. */
struct sum {
    struct window *window;
    size_t folded; /* how many samples there were after equal ones were last added up */
};

static int add_to_sum(struct sum *sum, struct window *window, unsigned detail)
{
    if (!sum->window)
        *sum = (struct sum){.window = window_new()};
    window->events.count = 0;
    int error = sum->window ? window_fold(window, detail) : -ENOMEM;
    if (!error)
        error = window_merge(sum->window, window);
    if (!error && sum->window->samples.count > 2 * sum->folded) {
        error = window_fold(sum->window, detail);
        sum->folded = sum->window->samples.count;
    }
    return error;
}

struct pprof_dump {
    int fd;
    size_t batch_memory;
    bool all_types;
    struct sum batch;
    struct window *description; /* of all batches */
    struct measures measures;
    struct pprof_writer *writer;
    struct buffer bytes;
};

/* Each sample has a value for every type, so the types are fixed by the first batch. */
static int write_pprof_batch(struct pprof_dump *dump, bool last)
{
    size_t known = dump->measures.list.count;
    int error = 0;
    for (enum sample_type type = 0; type < SAMPLE_PROBE && dump->all_types && !last && !error; type++)
        error = measures_add_type(&dump->measures, type);
    if (!error)
        error = measures_add_window(&dump->measures, dump->batch.window);
    if (!error && dump->writer && dump->measures.list.count > known) {
        cli_message("a probe starts too late in this period to join the other types; choose one with --type");
        error = -ECANCELED;
    }
    if (!error && !dump->writer)
        dump->writer = pprof_writer_new(&dump->measures);
    if (!error)
        error = dump->writer ? pprof_writer_add(dump->writer, dump->batch.window, &dump->bytes) : -ENOMEM;
    window_free(dump->batch.window);
    dump->batch.window = NULL;
    return error ? error : write_and_empty(dump->fd, &dump->bytes);
}

static int add_to_pprof(void *context, struct window *window)
{
    struct pprof_dump *dump = context;
    window_merge_description(dump->description, window);
    if (!window->samples.count)
        return 0;
    int error = add_to_sum(&dump->batch, window, TOTALS_BY_THREAD | TOTALS_BY_LINK);
    return error || window_memory(dump->batch.window) < dump->batch_memory ? error : write_pprof_batch(dump, false);
}

int dump_pprof(struct selection *selection, int fd, size_t batch_memory)
{
    struct pprof_dump dump = {
        .fd = fd, .batch_memory = batch_memory, .all_types = !selection->type, .description = window_new()};
    int error = dump.description ? selection_read(selection, add_to_pprof, &dump) : -ENOMEM;
    if (!error && dump.batch.window)
        error = write_pprof_batch(&dump, true);
    if (!error)
        error = dump.writer ? pprof_writer_finish(dump.writer, dump.description, &dump.bytes) : -ENODATA;
    if (!error)
        error = write_and_empty(fd, &dump.bytes);
    window_free(dump.batch.window);
    window_free(dump.description);
    pprof_writer_free(dump.writer);
    measures_release(&dump.measures);
    buffer_release(&dump.bytes);
    return error;
}

struct otlp_dump {
    struct sum sum;
    size_t batch_memory;
};

/* A request cannot be written in parts, so there is one batch at most. */
static int add_to_otlp(void *context, struct window *window)
{
    struct otlp_dump *dump = context;
    int error = add_to_sum(&dump->sum, window, TOTALS_BY_LINK);
    if (error || window_memory(dump->sum.window) < dump->batch_memory)
        return error;
    cli_message("this is too much for one OTLP request; narrow it with --since and --until, or use --format pprof");
    return -ECANCELED;
}

int dump_otlp(struct selection *selection, int fd, size_t batch_memory)
{
    struct otlp_dump dump = {.batch_memory = batch_memory};
    otlp_requests requests = {0};
    int error = selection_read(selection, add_to_otlp, &dump);
    if (!error)
        error = selection->samples ? window_round(dump.sum.window) : -ENODATA;
    if (!error)
        error = otlp_encode(dump.sum.window, &(struct otlp_options){.unsplit = true}, &requests);
    if (!error)
        error = requests.count ? write_and_empty(fd, &requests.items[0].body) : -ENODATA;
    otlp_requests_release(&requests);
    window_free(dump.sum.window);
    return error;
}

/* For CPU and for wall samples, the time sampled at each period. */
struct period_poll {
    struct intern periods; /* of {type, period}; numbers `times` */
    ARRAY(int64_t) times;
};

static int poll_periods(void *context, struct window *window)
{
    struct period_poll *poll = context;
    for (size_t i = 0; i < window->samples.count; i++) {
        const struct window_sample *sample = &window->samples.items[i];
        if (sample->type != SAMPLE_CPU && sample->type != SAMPLE_WALL)
            continue;
        int64_t key[] = {sample->type, sample->type == SAMPLE_CPU ? window->cpu_period : window->wall_period};
        uint32_t id = intern_add(&poll->periods, key, sizeof(key));
        if (!id || (id > poll->times.count && !array_push(&poll->times)))
            return -ENOMEM;
        poll->times.items[id - 1] = window_sum(poll->times.items[id - 1], sample->value);
    }
    return 0;
}

/* The period at which most time was sampled leaves most windows as they are. */
static int64_t usual_period(const struct period_poll *poll, enum sample_type type)
{
    int64_t period = 0;
    int64_t most = 0;
    for (uint32_t id = 1; id <= poll->times.count; id++) {
        const int64_t *key = intern_key(&poll->periods, id);
        if (key[0] == type && poll->times.items[id - 1] > most) {
            most = poll->times.items[id - 1];
            period = key[1];
        }
    }
    return period;
}

struct jfr_dump {
    int fd;
    size_t batch_memory;
    int64_t cpu_period, wall_period;
    struct jfr_file file;
    struct window *chunk;
    int64_t cpu_events;   /* in `chunk` */
    struct intern starts; /* of the chunks written */
    struct buffer bytes;
};

static int write_jfr_chunk(struct jfr_dump *dump)
{
    /* --since gives the windows of several runs one start, and Mission Control would take them for copies. */
    int64_t *start = &dump->chunk->start;
    while (*start < INT64_MAX && intern_find(&dump->starts, start, sizeof(*start)))
        ++*start;
    int error = intern_add(&dump->starts, start, sizeof(*start)) ? 0 : -ENOMEM;
    if (!error)
        error = jfr_write_chunk(&dump->file, dump->chunk, &dump->bytes);
    window_free(dump->chunk);
    dump->chunk = NULL;
    dump->cpu_events = 0;
    return error ? error : write_and_empty(dump->fd, &dump->bytes);
}

/* Windows share a chunk, and so their constants, only if that hides no gap, no other run and no changed setting. */
static bool continues(const struct window *chunk, const struct window *next)
{
    bool same = memcmp(chunk->run_id, next->run_id, sizeof(next->run_id)) == 0 && chunk->end == next->start &&
                chunk->settings.count == next->settings.count;
    for (size_t i = 0; same && i < next->settings.count; i++) {
        const char *value = window_setting(chunk, window_string(next, next->settings.items[i].key));
        same = value && strcmp(value, window_string(next, next->settings.items[i].value)) == 0;
    }
    return same;
}

static int add_to_jfr(void *context, struct window *window)
{
    struct jfr_dump *dump = context;
    window->cpu_period = dump->cpu_period ? dump->cpu_period : window->cpu_period;
    window->wall_period = dump->wall_period ? dump->wall_period : window->wall_period;
    int error = window_round(window);
    if (!error && dump->chunk &&
        (!continues(dump->chunk, window) || window_memory(dump->chunk) > dump->batch_memory ||
         dump->cpu_events > JFR_MAX_CPU_PERIODS / 8))
        error = write_jfr_chunk(dump);
    if (error)
        return error;
    for (size_t i = 0; i < window->samples.count; i++) {
        if (window->samples.items[i].type == SAMPLE_CPU)
            dump->cpu_events = window_sum(dump->cpu_events, window->samples.items[i].value / window->cpu_period);
    }
    if (!dump->chunk)
        dump->chunk = window_new();
    return dump->chunk ? window_merge(dump->chunk, window) : -ENOMEM;
}

int dump_jfr(struct selection *selection, int fd, size_t batch_memory)
{
    struct period_poll poll = {0};
    int error = selection_read(selection, poll_periods, &poll);
    struct jfr_dump dump = {.fd = fd,
                            .batch_memory = batch_memory,
                            .cpu_period = usual_period(&poll, SAMPLE_CPU),
                            .wall_period = usual_period(&poll, SAMPLE_WALL)};
    intern_release(&poll.periods);
    free(poll.times.items);

    /* With no type asked for, a window's events and counters are worth having without any sample. */
    if (!error)
        error = selection->samples || !selection->type ? selection_read(selection, add_to_jfr, &dump) : -ENODATA;
    if (!error)
        error = dump.chunk ? write_jfr_chunk(&dump) : -ENODATA;
    window_free(dump.chunk);
    intern_release(&dump.starts);
    buffer_release(&dump.bytes);
    return error;
}
