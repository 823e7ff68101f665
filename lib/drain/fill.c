#include "lib/drain/fill.h"

#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"
#include "lib/drain/owners.h"
#include "lib/drain/reading.h"
#include "lib/drain/safepoints.h"
#include "lib/window/round.h"

/* In the year 2116: far enough from overflow for any sum of a time and a length. */
#define LATEST_EPOCH_NS (UINT64_C(1) << 62)

enum {
    SAMPLES_TO_JUDGE = 16,     /* fewer say too little about the rate */
    CPU_PERIODS_MAX = 1 << 18, /* JFR has an event for each; more are allowed only if there are that many samples */
};

/* Where a record is. */
struct place {
    uint64_t time;
    uint64_t position;
    uint32_t ring;
    uint32_t type;
};

struct filling {
    const struct ring_file *file;
    struct reading reading;
    union ring_record_buffer *record;
    ARRAY(struct place) places;
    int64_t damage;
};

static int compare_places(const void *left, const void *right)
{
    const struct place *a = left;
    const struct place *b = right;

    if (a->time != b->time)
        return COMPARE(a->time, b->time);
    return a->ring != b->ring ? COMPARE(a->ring, b->ring) : COMPARE(a->position, b->position);
}

/* One thread's records lie in any of the rings, and runs of wall samples can only be seen in order of time. */
static int find_records(struct filling *filling, const uint64_t *tails, const uint64_t *heads)
{
    for (uint32_t ring = 0; ring < filling->file->header.ring_count; ring++) {
        for (uint64_t next = tails[ring]; next != heads[ring];) {
            const uint64_t position = next;

            if (ring_read(filling->file, ring, &next, heads[ring], filling->record) < 0) {
                filling->damage++;
                break;
            }

            struct place *place = array_push(&filling->places);

            if (!place)
                return -ENOMEM;
            possible_preview(&filling->reading.possible, filling->record);
            *place = (struct place){filling->record->record.time, position, ring, filling->record->record.type};
        }
    }
    if (filling->places.count)
        qsort(filling->places.items, filling->places.count, sizeof(struct place), compare_places);
    return 0;
}

static bool read_record(struct filling *filling, const struct place *place)
{
    struct reading *reading = &filling->reading;
    uint64_t position = place->position;

    if (ring_read(filling->file, place->ring, &position, reading->seal->heads[place->ring], filling->record) <= 0)
        return false;
    switch (place->type) {
    case RING_RECORD_SAMPLE:
        return read_sample(reading, filling->record);
    case RING_RECORD_WALL_REPEATS:
    case RING_RECORD_LINKED_REPEATS:
        return read_wall_repeats(reading, filling->record);
    case RING_RECORD_LIVE:
    case RING_RECORD_NATIVE:
        return read_live(reading, filling->record);
    case RING_RECORD_EVENT:
        return read_event(reading, filling->record);
    case RING_RECORD_CODE:
        return read_code(reading, filling->record);
    default:
        return true;
    }
}

static void read_records(struct filling *filling)
{
    const struct place *last_live = NULL, *last_native = NULL;

    for (size_t i = 0; i < filling->places.count; i++) {
        const struct place *place = &filling->places.items[i];

        if (place->type == RING_RECORD_LIVE)
            last_live = place;
        else if (place->type == RING_RECORD_NATIVE)
            last_native = place;
        else
            filling->damage += !read_record(filling, place);
    }
    if (last_live)
        filling->damage += !read_record(filling, last_live);
    if (last_native)
        filling->damage += !read_record(filling, last_native);
    filling->damage += (int64_t)resolver_damage(filling->reading.resolver) + filling->reading.impossible;
}

/* Return: the weight that more than half of the type's samples have, or 0. It is Boyer and Moore's vote. */
static int64_t usual_weight(const struct window *window, enum sample_type type, int64_t count)
{
    const struct window_sample *samples = window->samples.items;
    int64_t leader = 0;
    int64_t lead = 0;
    int64_t votes = 0;

    for (size_t i = 0; i < window->samples.count; i++) {
        if (samples[i].type == type) {
            leader = lead ? leader : samples[i].value;
            lead += samples[i].value == leader ? 1 : -1;
        }
    }
    for (size_t i = 0; i < window->samples.count; i++)
        votes += samples[i].type == type && samples[i].value == leader;
    return votes > count / 2 ? leader : 0;
}

/*
 * The finer of the periods in force at the window's two ends, so that no sample is rounded away. The samples
 * themselves decide if the source was off at both, or was much faster in between.
 */
static int64_t choose_period(const struct window *window, enum sample_type type, uint64_t at_start, uint64_t at_end)
{
    const int64_t earlier = possible_period(at_start);
    int64_t period = possible_period(at_end);
    int64_t total = 0;
    int64_t count = 0;
    int64_t heaviest = 0;

    for (size_t i = 0; i < window->samples.count; i++) {
        if (window->samples.items[i].type == type) {
            total = window_sum(total, window->samples.items[i].value);
            heaviest = window->samples.items[i].value > heaviest ? window->samples.items[i].value : heaviest;
            count++;
        }
    }
    if (!count)
        return period;
    if (earlier && (!period || earlier < period))
        period = earlier;

    /* Rounding to a long period that no sample bears out could make far more of them than there was. */
    if (period > (int64_t)NS_PER_S && period > heaviest)
        period = 0;

    /* The mean would leave every sample to be rounded. */
    const int64_t usual = type == SAMPLE_CPU && !period ? usual_weight(window, type, count) : 0;
    int64_t typical = usual ? usual : total / count;

    /* Merged wall samples weigh many periods, so the lightest is the best guess there. */
    for (size_t i = 0; type == SAMPLE_WALL && !period && i < window->samples.count; i++)
        if (window->samples.items[i].type == type && window->samples.items[i].value < typical)
            typical = window->samples.items[i].value;
    if (!period || (count >= SAMPLES_TO_JUDGE && typical < period / 2))
        period = typical > (int64_t)NS_PER_US ? typical - typical % (int64_t)NS_PER_US : (int64_t)NS_PER_US;
    while (type == SAMPLE_CPU && total / period > CPU_PERIODS_MAX + 4 * count)
        period *= 2;
    return period;
}

static void set_identity(struct window *window, const struct ring_file *file, const struct ring_seal *seal)
{
    const uint64_t end = seal->end_epoch_ns < LATEST_EPOCH_NS ? seal->end_epoch_ns : LATEST_EPOCH_NS;

    memcpy(window->run_id, file->header.run_id, sizeof(window->run_id));
    window->number = seal->number;
    window->end = (int64_t)end;
    window->start = (int64_t)(seal->start_epoch_ns < end ? seal->start_epoch_ns : end);
}

int fill_window(struct window *window, const struct ring_file *file, const struct ring_seal *previous,
                const struct ring_seal *seal, struct native_symbols *symbols)
{
    struct filling filling = {
        .file = file,
        .reading = {.window = window, .resolver = resolver_new(file, symbols, window), .seal = seal},
        .record = malloc(sizeof(union ring_record_buffer)),
    };
    int err = filling.reading.resolver && filling.record ? 0 : -ENOMEM;

    set_identity(window, file, seal);
    possible_open(&filling.reading.possible, file, previous, seal);
    if (!err)
        err = find_records(&filling, previous->heads, seal->heads);
    if (!err)
        read_records(&filling);
    owners_name(window);
    safepoints_explain(window);
    window->failed |= filling.reading.possible.failed;
    possible_close(&filling.reading.possible);
    resolver_free(filling.reading.resolver);
    free(filling.reading.wall_runs.items);
    free(filling.places.items);
    free(filling.record);
    if (filling.damage)
        window_count(window, ring_counter_name(RING_COUNTER_LOST_DAMAGED), filling.damage);
    window->cpu_period = choose_period(window, SAMPLE_CPU, previous->cpu_period_ns, seal->cpu_period_ns);
    window->wall_period = choose_period(window, SAMPLE_WALL, previous->wall_period_ns, seal->wall_period_ns);
    if (!err)
        err = window_round(window);
    return err ? err : window_status(window);
}
