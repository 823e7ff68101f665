#include "lib/drain/times.h"

#include "base/clock.h"
#include "lib/drain/possible.h"
#include "ring/ring.h"

/* Less than this between the two clocks is noise in reading them, and must not open a gap between windows. */
#define CLOCK_STEP_NS NS_PER_S

/* A running JVM renews its heartbeat each second. Two signs of life that are this close bear each other out. */
#define NEAR_NS (5 * NS_PER_S)

#define HOUR_NS (3600 * NS_PER_S)

enum {
    MOST_STRAYS = 64, /* records with a damaged time that are passed over, one search each */
};

static uint64_t later(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static bool is_within(uint64_t a, uint64_t b, uint64_t distance)
{
    return a - b + distance <= 2 * distance;
}

/* The latest time that the file can hold. The machine may have restarted since, or its wall clock been stepped. */
static uint64_t horizon(const struct ring_file *file)
{
    const struct ring_header *header = &file->header;
    const uint64_t epoch_now = clock_ns(CLOCK_REALTIME);
    const uint64_t offset = (uint64_t)atomic_load(&file->state->epoch_offset);
    const uint64_t by_start = epoch_now - (header->start_epoch_ns - header->start_time);
    const bool was_stepped_back = is_within(by_start + 12 * HOUR_NS, epoch_now - offset, 12 * HOUR_NS);

    /* This machine's clock is behind the one that the run began by, and is no judge. */
    if (header->start_epoch_ns > epoch_now)
        return later(ring_now(), atomic_load(&file->state->heartbeat) + HOUR_NS);
    return later(ring_now(), was_stepped_back ? epoch_now - offset : by_start) + CLOCK_STEP_NS;
}

struct extremes {
    uint64_t earliest, latest; /* 0 if there is no record */
};

/* Of the window's records from `from` to `to`. */
static struct extremes record_times(const struct ring_file *file, const struct ring_seal *last,
                                    const struct ring_seal *seal, uint64_t from, uint64_t to)
{
    union ring_record_buffer record;
    struct extremes found = {0};

    for (uint32_t ring = 0; ring < file->header.ring_count; ring++) {
        for (uint64_t next = last->heads[ring]; ring_read(file, ring, &next, seal->heads[ring], &record) > 0;) {
            const uint64_t time = record.record.time;

            if (time < from || time > to)
                continue;
            found.earliest = found.earliest && found.earliest < time ? found.earliest : time;
            found.latest = later(found.latest, time);
        }
    }
    return found;
}

/* While wall samples are taken and the rings have room, a living JVM is never silent for long. */
static bool is_too_quiet(const struct ring_seal *seal, uint64_t silence)
{
    const uint64_t period = (uint64_t)possible_period(seal->wall_period_ns);

    return period && !seal->counters[RING_COUNTER_LOST_RING_FULL] && silence > NEAR_NS + 2 * period;
}

static uint64_t last_sign_of_life(const struct ring_file *file, const struct ring_seal *last,
                                  const struct ring_seal *seal, uint64_t limit)
{
    const uint64_t stated = atomic_load(&file->state->heartbeat);
    const uint64_t heartbeat = stated <= limit ? stated : 0;
    uint64_t latest = record_times(file, last, seal, 1, limit).latest;

    for (int strays = 0; latest > heartbeat + NEAR_NS && strays < MOST_STRAYS; strays++) {
        const uint64_t before = record_times(file, last, seal, 1, latest - 1).latest;

        if (latest - before <= NEAR_NS)
            break;
        latest = before;
    }
    return latest && heartbeat > latest && is_too_quiet(seal, heartbeat - latest) ? latest : later(latest, heartbeat);
}

/* Where the last window ended, unless that is before the run or in the future. */
static uint64_t start_of(const struct ring_file *file, const struct ring_seal *last, const struct ring_seal *seal,
                         uint64_t end, uint64_t limit)
{
    const uint64_t run_start = file->header.start_time <= end ? file->header.start_time : 0;

    if (last->end_time >= run_start && last->end_time <= limit && (last->number || last->end_time <= end))
        return last->end_time;
    if (!last->number && run_start)
        return run_start;

    const uint64_t earliest = record_times(file, last, seal, later(run_start, 1), end).earliest;

    return earliest ? earliest : end;
}

/* A window starts where the last one ended, unless the wall clock was stepped: it then moves, and keeps its length. */
static uint64_t offset_of(const struct ring_file *file, const struct ring_seal *last, uint64_t end)
{
    const uint64_t kept = last->end_epoch_ns - last->end_time;
    const uint64_t seen = (uint64_t)atomic_load(&file->state->epoch_offset);
    const uint64_t first = file->header.start_epoch_ns - file->header.start_time;
    const uint64_t epoch_now = clock_ns(CLOCK_REALTIME);

    if (is_within(seen, kept, CLOCK_STEP_NS))
        return kept;
    if (is_within(seen, first, CLOCK_STEP_NS) || is_within(seen, epoch_now - ring_now(), CLOCK_STEP_NS))
        return seen;
    /* Nothing bears this step out. It is believed unless it leads into the future, or more than a day back. */
    if (end + seen <= epoch_now + CLOCK_STEP_NS && end + seen + 24 * HOUR_NS >= end + kept)
        return seen;
    return end + kept <= epoch_now + CLOCK_STEP_NS ? kept : first;
}

void seal_set_times(const struct ring_file *file, const struct ring_seal *last, struct ring_seal *seal, bool is_ours)
{
    const uint64_t limit = horizon(file);
    const uint64_t end = is_ours ? ring_now() : last_sign_of_life(file, last, seal, limit);
    const uint64_t start = start_of(file, last, seal, end, is_ours ? end : limit);
    const uint64_t offset = offset_of(file, last, end);

    seal->end_time = later(start, end);
    seal->start_epoch_ns = start + offset;
    seal->end_epoch_ns = seal->end_time + offset;
}

bool seal_times_are_possible(const struct ring_file *file, const struct ring_seal *last, const struct ring_seal *seal)
{
    return seal->end_time >= last->end_time && seal->end_time <= horizon(file) &&
           seal->end_epoch_ns - seal->start_epoch_ns == seal->end_time - last->end_time;
}
