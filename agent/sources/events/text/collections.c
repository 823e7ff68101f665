#include "agent/sources/events/text/collections.h"

const char *collector_name(enum collector collector, enum collection_kind kind)
{
    static const char *const names[][COLLECTION_CYCLE + 1] = {
        [COLLECTOR_OTHER] = {"N/A", "N/A", "N/A"},
        [COLLECTOR_SERIAL] = {"DefNew", "SerialOld", "SerialOld"},
        [COLLECTOR_PARALLEL] = {"ParallelScavenge", "ParallelOld", "ParallelOld"},
        [COLLECTOR_CMS] = {"ParNew", "SerialOld", "ConcurrentMarkSweep"},
        [COLLECTOR_G1] = {"G1New", "G1Full", "G1Old"},
        [COLLECTOR_Z] = {"ZGC Minor", "Z", "Z"},
        [COLLECTOR_SHENANDOAH] = {"Shenandoah", "Shenandoah", "Shenandoah"},
    };

    return names[collector][kind];
}

static uint64_t start_of(const struct gc_line *line, uint64_t time)
{
    return line->duration > 0 && (uint64_t)line->duration <= time ? time - (uint64_t)line->duration : time;
}

static struct gc_pause pause_of(const struct gc_line *line, uint64_t time)
{
    struct gc_pause pause = {.id = line->id, .end = time, .duration = line->duration};

    log_copy(pause.name, line->title);
    return pause;
}

static void report_single_pause(struct collections *collections, const struct gc_line *line, uint64_t time)
{
    const enum collection_kind kind = log_starts(line->title, "Pause Full") ? COLLECTION_FULL : COLLECTION_YOUNG;
    const bool has_subtype = collections->collector == COLLECTOR_G1 && kind == COLLECTION_YOUNG;
    const struct gc_pause pause = pause_of(line, time);
    struct collection collection = {
        .id = line->id,
        .kind = kind,
        .name = collector_name(collections->collector, kind),
        .start = start_of(line, time),
        .end = time,
        .sum_of_pauses = line->duration,
        .longest_pause = line->duration,
        .before = {line->before, line->after.committed},
        .after = line->after,
        .only_pause = &pause,
    };

    log_copy(collection.cause, line->remarks[has_subtype]);
    if (slice_is(line->remarks[0], "Concurrent Start"))
        log_copy(collections->next_cause, line->remarks[1]);
    collections->collected(&collection);
}

static void close_cycle(struct collections *collections, struct gc_cycle *cycle)
{
    /* G1 may give a cycle up before its first pause. Others have work with an id that is no collection. */
    if (cycle->is_open && (cycle->has_paused || collections->collector == COLLECTOR_G1)) {
        collections->collected(&cycle->collection);
        collections->last_closed = cycle->collection.id + 1;
    }
    cycle->is_open = false;
}

static const char *usual_cause(enum collector collector)
{
    if (collector == COLLECTOR_CMS)
        return "CMS Initial Mark";
    return collector == COLLECTOR_SHENANDOAH ? "Concurrent GC" : "";
}

static struct gc_cycle *cycle_of(struct collections *collections, const struct gc_line *line, uint64_t time)
{
    /* Only ZGC runs two at once. With the others, a new one means that the last is over. */
    const size_t count = collections->collector == COLLECTOR_Z ? COLLECTIONS_OPEN_MAX : 1;
    struct gc_cycle *cycle = &collections->cycles[0];

    for (size_t i = 0; i < count; i++) {
        struct gc_cycle *other = &collections->cycles[i];

        if (other->is_open && other->collection.id == line->id)
            return other;
        if (cycle->is_open && (!other->is_open || other->collection.end < cycle->collection.end))
            cycle = other;
    }
    close_cycle(collections, cycle);
    *cycle = (struct gc_cycle){
        .is_open = true,
        .collection.id = line->id,
        .collection.kind = COLLECTION_CYCLE,
        .collection.name = collector_name(collections->collector, COLLECTION_CYCLE),
        .collection.start = start_of(line, time),
        .collection.before = {UNKNOWN, UNKNOWN},
        .collection.after = {UNKNOWN, UNKNOWN},
    };
    log_copy(cycle->collection.cause,
             slice_of(collections->next_cause[0] ? collections->next_cause : usual_cause(collections->collector)));
    collections->next_cause[0] = '\0';
    return cycle;
}

static void add_sizes(struct collection *collection, const struct gc_line *line)
{
    if (line->before == UNKNOWN)
        return;
    if (collection->before.used == UNKNOWN)
        collection->before = (struct heap_use){line->before, line->after.committed};
    collection->after = line->after;
}

/* Each of these returns whether the line is its cycle's last. */

static bool follow_z(struct collection *collection, const struct gc_line *line)
{
    if (log_starts(line->title, "Minor Collection")) {
        collection->kind = COLLECTION_YOUNG;
        collection->name = collector_name(COLLECTOR_Z, COLLECTION_YOUNG);
    } else if (log_starts(line->title, "Major Collection")) {
        collection->name = "ZGC Major";
    } else if (!log_starts(line->title, "Garbage Collection")) {
        return false;
    }
    log_copy(collection->cause, line->remarks[0]);
    add_sizes(collection, line);
    return line->before != UNKNOWN || log_contains(line->title, "Aborted");
}

/* Shenandoah has no line for the end of a cycle, but a cycle can end in only a few ways. */
static bool follow_shenandoah(struct gc_cycle *cycle, const struct gc_line *line)
{
    add_sizes(&cycle->collection, line);
    if (log_starts(line->title, "Pause Full") || log_starts(line->title, "Pause Degenerated")) {
        cycle->collection.kind = COLLECTION_FULL;
        return true;
    }
    if (log_starts(line->title, "Pause Final Update Refs"))
        cycle->nearly_done = true;
    return log_contains(line->title, "Final Roots") ||
           (cycle->nearly_done && log_starts(line->title, "Concurrent cleanup"));
}

static bool follow(enum collector collector, struct gc_cycle *cycle, const struct gc_line *line)
{
    if (collector == COLLECTOR_Z)
        return follow_z(&cycle->collection, line);
    if (collector == COLLECTOR_SHENANDOAH)
        return follow_shenandoah(cycle, line);
    add_sizes(&cycle->collection, line);
    return line->duration != UNKNOWN &&
           (log_contains(line->title, " Cycle") || log_starts(line->title, "Concurrent Reset"));
}

/* Shenandoah's reason for its next cycle, in JFR's words. */
static void take_trigger(struct collections *collections, struct slice text)
{
    struct slice cause = slice_of(log_contains(text, "Allocation Failure") ? "Allocation Failure" : "");
    struct slice rest = slice_after(text, slice_find(text, ":"));

    if (log_contains(rest, "request (") || log_contains(rest, "Request ("))
        cause = log_take_remark(&rest);
    log_copy(collections->next_cause, cause);
}

void collections_take(struct collections *collections, uint64_t time, struct slice text)
{
    const enum collector collector = collections->collector;
    const bool stops_for_whole = collector != COLLECTOR_Z && collector != COLLECTOR_SHENANDOAH;
    struct gc_line line;

    if (log_starts(text, "Trigger"))
        take_trigger(collections, text);
    if (!log_line_gc(text, &line))
        return;
    /* Generational ZGC puts "Y: ", "y: " or "O: " first. */
    const struct slice step = log_starts(slice_after(line.title, 1), ": ") ? slice_after(line.title, 3) : line.title;
    const bool is_pause = log_starts(step, "Pause ") && line.duration != UNKNOWN;

    if (is_pause && stops_for_whole && (log_starts(step, "Pause Young") || log_starts(step, "Pause Full"))) {
        report_single_pause(collections, &line, time);
        return;
    }
    if (is_pause) {
        const struct gc_pause pause = pause_of(&line, time);

        collections->paused(&pause);
    }
    if (line.id + 1 == collections->last_closed ||
        (!is_pause && !log_starts(step, "Concurrent ") && !log_contains(step, " Collection (")))
        return;

    struct gc_cycle *cycle = cycle_of(collections, &line, time);
    struct collection *collection = &cycle->collection;

    collection->end = time > collection->start ? time : collection->start;
    if (is_pause) {
        cycle->has_paused = true;
        if (__builtin_add_overflow(collection->sum_of_pauses, line.duration, &collection->sum_of_pauses))
            collection->sum_of_pauses = INT64_MAX;
        if (line.duration > collection->longest_pause)
            collection->longest_pause = line.duration;
    }
    if (follow(collector, cycle, &line))
        close_cycle(collections, cycle);
}
