#include "lib/formats/otlp_signals.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "lib/formats/otlp_request.h"
#include "lib/util/text.h"
#include "lib/window/fields.h"
#include "lib/window/names.h"

enum severity {
    INFO = 9,
    WARN = 13,
    ERROR = 17,
};

enum {
    FRAMES_SHOWN = 32,
};

struct logs {
    const struct window *window;
    struct otlp_items items;
    struct intern heaps; /* of struct heap_key; the bytes in use are in `heap_used`, by id */
    ARRAY(int64_t) heap_used;
};

struct heap_key {
    int64_t collection, after;
};

struct log_entry {
    const char *name;
    int64_t time;
    enum severity severity;
    struct otlp_attributes attributes;
    struct buffer body, stack;
};

static double ms(int64_t ns)
{
    return (double)ns / NS_PER_MS;
}

static void finish(struct logs *logs, struct log_entry *entry)
{
    struct buffer uid = {0};

    buffer_append_hex(&uid, logs->window->run_id, sizeof(logs->window->run_id));
    buffer_printf(&uid, "-%" PRIu64 "-%zu", logs->window->number, logs->items.count);
    otlp_add_text(&entry->attributes, "log.record.uid", buffer_text(&uid));

    Otlp__Value body = OTLP__VALUE__INIT;
    body.kind_case = OTLP__VALUE__KIND_TEXT;
    body.text = (char *)buffer_text(&entry->body);
    Otlp__LogRecord out = OTLP__LOG_RECORD__INIT;
    out.time_ns = (uint64_t)entry->time;
    out.observed_ns = (uint64_t)logs->window->end;
    out.severity = entry->severity;
    out.severity_text = entry->severity == INFO ? "INFO" : entry->severity == WARN ? "WARN" : "ERROR";
    out.body = &body;
    out.n_attributes = entry->attributes.count;
    out.attributes = entry->attributes.list;
    out.event_name = (char *)entry->name;
    otlp_add_message(&logs->items, &out.base);
    logs->items.encoded.failed |= uid.failed || entry->body.failed || entry->stack.failed;
    buffer_release(&uid);
    buffer_release(&entry->body);
    buffer_release(&entry->stack);
}

static void index_heaps(struct logs *logs)
{
    const struct window *window = logs->window;

    for (size_t i = 0; i < window->events.count; i++) {
        const struct window_event *event = &window->events.items[i];

        if (event->type->id != EVENT_GC_HEAP_SUMMARY)
            continue;
        const struct heap_key key = {window_event_number(window, event, "gcId"),
                                     text_starts_with(window_event_text(window, event, "when"), "After")};
        const uint32_t id = intern_add(&logs->heaps, &key, sizeof(key));
        if (!id || (id > logs->heap_used.count && !array_push(&logs->heap_used))) {
            logs->items.encoded.failed = true;
            return;
        }
        logs->heap_used.items[id - 1] = window_event_number(window, event, "heapUsed");
    }
}

static void add_heap(const struct logs *logs, struct log_entry *entry, const char *key, struct heap_key which)
{
    const uint32_t id = intern_find(&logs->heaps, &which, sizeof(which));

    if (id && id <= logs->heap_used.count)
        otlp_add_number(&entry->attributes, key, logs->heap_used.items[id - 1]);
}

/* The conventions name a collector as its GarbageCollectorMXBean does, and windows as Flight Recorder does. */
static const struct collector {
    const char *stored, *name, *action;
} collectors[] = {
    {"DefNew", "Copy", "end of minor GC"},
    {"SerialOld", "MarkSweepCompact", "end of major GC"},
    {"ParallelScavenge", "PS Scavenge", "end of minor GC"},
    {"ParallelOld", "PS MarkSweep", "end of major GC"},
    {"ParNew", "ParNew", "end of minor GC"},
    {"ConcurrentMarkSweep", "ConcurrentMarkSweep", "end of major GC"},
    {"G1New", "G1 Young Generation", "end of minor GC"},
    {"G1Full", "G1 Old Generation", "end of major GC"},
    {"G1Old", "G1 Concurrent GC", "end of concurrent GC pause"},
    {"Z", "ZGC Cycles", "end of GC cycle"},
    {"ZGC Minor", "ZGC Minor Cycles", "end of GC cycle"},
    {"ZGC Major", "ZGC Major Cycles", "end of GC cycle"},
    {"Shenandoah", "Shenandoah Cycles", "end of GC cycle"},
};

static void describe_collection(const struct logs *logs, const struct window_event *event, struct log_entry *entry)
{
    const struct window *window = logs->window;
    const int64_t id = window_event_number(window, event, "gcId");
    const int64_t paused = window_event_number(window, event, "sumOfPauses");
    const char *cause = window_event_text(window, event, "cause");
    struct collector collector = {.name = window_event_text(window, event, "name"), .action = ""};

    for (size_t i = 0; i < COUNT_OF(collectors) && !collector.stored; i++)
        if (strcmp(collector.name, collectors[i].stored) == 0)
            collector = collectors[i];
    otlp_add_text(&entry->attributes, "jvm.gc.name", collector.name);
    otlp_add_text(&entry->attributes, "jvm.gc.action", collector.action);
    otlp_add_text(&entry->attributes, "jvm.gc.cause", cause);
    otlp_add_number(&entry->attributes, "ringprof.gc.id", id);
    otlp_add_seconds(&entry->attributes, "ringprof.gc.duration", event->duration);
    otlp_add_seconds(&entry->attributes, "ringprof.gc.pause.total", paused);
    otlp_add_seconds(&entry->attributes, "ringprof.gc.pause.longest",
                     window_event_number(window, event, "longestPause"));
    add_heap(logs, entry, "ringprof.gc.heap.before", (struct heap_key){id, false});
    add_heap(logs, entry, "ringprof.gc.heap.after", (struct heap_key){id, true});
    buffer_printf(&entry->body, "GC(%" PRId64 ") %s (%s) paused the JVM for %.3f ms", id, collector.name, cause,
                  ms(paused));
}

static void append_stack(struct buffer *out, const struct window *window, uint32_t id)
{
    const struct window_stack stack = window_stack(window, id);

    for (size_t i = 0; i < stack.depth && i < FRAMES_SHOWN; i++) {
        const struct window_frame *frame = window_frame(window, stack.frames[i]);

        buffer_append_text(out, i ? "\n\tat " : "\tat ");
        names_append_method(out, window, frame->method);
        if (frame->line > 0)
            buffer_printf(out, ":%" PRId32, frame->line);
    }
    if (stack.depth > FRAMES_SHOWN)
        buffer_printf(out, "\n\t... %zu more", stack.depth - FRAMES_SHOWN);
}

static void describe_safepoint(const struct logs *logs, const struct window_event *event, struct log_entry *entry)
{
    const struct window *window = logs->window;
    const char *operation = window_event_text(window, event, "operation");
    const int64_t waited = window_event_number(window, event, "timeToSafepoint");
    const uint32_t culprit = (uint32_t)window_event_number(window, event, "delayedBy");

    otlp_add_text(&entry->attributes, "ringprof.safepoint.operation", operation);
    otlp_add_seconds(&entry->attributes, "ringprof.safepoint.duration", event->duration);
    buffer_printf(&entry->body, "A safepoint (%s) paused the JVM for %.3f ms", operation, ms(event->duration));
    if (waited)
        otlp_add_seconds(&entry->attributes, "ringprof.safepoint.time_to_safepoint", waited);
    if (!culprit)
        return;
    otlp_add_text(&entry->attributes, "thread.name", names_thread(window, culprit));
    if (window_thread(window, culprit)->java_id)
        otlp_add_number(&entry->attributes, "thread.id", window_thread(window, culprit)->java_id);
    append_stack(&entry->stack, window, event->stack);
    otlp_add_text(&entry->attributes, "code.stacktrace", buffer_text(&entry->stack));
    buffer_printf(&entry->body, ", of which it waited %.3f ms for the thread ", ms(waited));
    text_append_printable(&entry->body, names_thread(window, culprit));
}

static void describe_code_cache(const struct logs *logs, const struct window_event *event, struct log_entry *entry)
{
    const char *heap = window_event_text(logs->window, event, "codeBlobType");

    otlp_add_text(&entry->attributes, "jvm.memory.pool.name", heap);
    otlp_add_number(&entry->attributes, "ringprof.code_cache.limit",
                    window_event_number(logs->window, event, "codeCacheMaxCapacity"));
    buffer_printf(&entry->body, "%s is full, so methods go uncompiled; raise -XX:ReservedCodeCacheSize", heap);
}

static void describe_lack_of_memory(const struct logs *logs, const struct window_event *event, struct log_entry *entry)
{
    const char *kind = window_event_text(logs->window, event, "kind");

    otlp_add_text(&entry->attributes, "ringprof.memory.kind", kind);
    otlp_add_number(&entry->attributes, "ringprof.memory.errors", window_event_number(logs->window, event, "count"));
    otlp_add_text(&entry->attributes, "thread.name", names_thread(logs->window, event->thread));
    append_stack(&entry->stack, logs->window, event->stack);
    otlp_add_text(&entry->attributes, "code.stacktrace", buffer_text(&entry->stack));
    buffer_printf(&entry->body, "OutOfMemoryError (%s)", kind);
}

static void describe_deadlock(const struct logs *logs, const struct window_event *event, struct log_entry *entry)
{
    const struct window *window = logs->window;
    const char *holder = names_thread(window, (uint32_t)window_event_number(window, event, "holder"));

    otlp_add_text(&entry->attributes, "thread.name", names_thread(window, event->thread));
    otlp_add_text(&entry->attributes, "ringprof.deadlock.holder", holder);
    otlp_add_seconds(&entry->attributes, "ringprof.deadlock.age", window_event_number(window, event, "age"));
    append_stack(&entry->stack, window, event->stack);
    otlp_add_text(&entry->attributes, "code.stacktrace", buffer_text(&entry->stack));
    buffer_append_text(&entry->body, "Deadlock: the thread ");
    text_append_printable(&entry->body, names_thread(window, event->thread));
    buffer_append_text(&entry->body, " waits for a lock that is held by ");
    text_append_printable(&entry->body, holder);
}

static void describe_end(const struct logs *logs, const struct window_event *event, struct log_entry *entry)
{
    const char *how = window_event_text(logs->window, event, "how");
    const int64_t signal = window_event_number(logs->window, event, "signal");

    entry->severity = strcmp(how, "exited") == 0 ? INFO : ERROR;
    otlp_add_text(&entry->attributes, "ringprof.jvm.end", how);
    if (signal)
        otlp_add_number(&entry->attributes, "ringprof.jvm.signal", signal);
    buffer_printf(&entry->body, "The JVM has ended: %s", how);
}

static const struct kind {
    enum event_type_id type;
    const char *name;
    enum severity severity;
    const char *condition; /* a field that must be true */
    const char *pause;     /* the field that has the pause, if that is not the duration */
    void (*describe)(const struct logs *logs, const struct window_event *event, struct log_entry *entry);
} kinds[] = {
    {EVENT_GARBAGE_COLLECTION, "ringprof.jvm.gc", INFO, NULL, "sumOfPauses", describe_collection},
    {EVENT_SAFEPOINT_BEGIN, "ringprof.jvm.safepoint.slow", WARN, "slow", NULL, describe_safepoint},
    {EVENT_CODE_CACHE_FULL, "ringprof.jvm.code_cache.full", WARN, NULL, NULL, describe_code_cache},
    {EVENT_OUT_OF_MEMORY, "ringprof.jvm.out_of_memory", ERROR, NULL, NULL, describe_lack_of_memory},
    {EVENT_DEADLOCK, "ringprof.jvm.deadlock", ERROR, NULL, NULL, describe_deadlock},
    {EVENT_JVM_END, "ringprof.jvm.end", INFO, NULL, NULL, describe_end},
};

struct candidate {
    size_t index; /* among the window's events */
    int64_t pause;
};

static int in_order(const void *a, const void *b)
{
    return COMPARE(((const struct candidate *)a)->index, ((const struct candidate *)b)->index);
}

static int longest_first(const void *a, const void *b)
{
    const int order = COMPARE(((const struct candidate *)b)->pause, ((const struct candidate *)a)->pause);

    return order ? order : in_order(a, b);
}

static void sum_up(struct logs *logs, const struct kind *kind, const struct candidate *omitted, size_t count)
{
    struct log_entry entry = {.name = "ringprof.events.omitted", .time = logs->window->end, .severity = kind->severity};
    int64_t paused = 0;

    for (size_t i = 0; i < count; i++)
        paused = window_sum(paused, omitted[i].pause);
    otlp_add_text(&entry.attributes, "ringprof.omitted.event", kind->name);
    otlp_add_number(&entry.attributes, "ringprof.omitted.count", (int64_t)count);
    otlp_add_seconds(&entry.attributes, "ringprof.omitted.pause.total", paused);
    buffer_printf(&entry.body, "%zu more of %s paused the JVM for %.3f ms in all; the store has each", count,
                  kind->name, ms(paused));
    finish(logs, &entry);
}

static void add_kind(struct logs *logs, const struct kind *kind)
{
    const struct window *window = logs->window;
    ARRAY(struct candidate) found = {0};

    for (size_t i = 0; i < window->events.count; i++) {
        const struct window_event *event = &window->events.items[i];

        if (event->type->id != kind->type || (kind->condition && !window_event_number(window, event, kind->condition)))
            continue;
        struct candidate *candidate = array_push(&found);
        if (candidate)
            *candidate =
                (struct candidate){i, kind->pause ? window_event_number(window, event, kind->pause) : event->duration};
        logs->items.encoded.failed |= !candidate;
    }
    if (found.count > OTLP_EVENTS_OF_A_KIND) {
        qsort(found.items, found.count, sizeof(*found.items), longest_first);
        qsort(found.items, OTLP_EVENTS_OF_A_KIND, sizeof(*found.items), in_order);
    }
    for (size_t i = 0; i < found.count && i < OTLP_EVENTS_OF_A_KIND; i++) {
        const struct window_event *event = &window->events.items[found.items[i].index];
        struct log_entry entry = {.name = kind->name, .time = event->time, .severity = kind->severity};

        kind->describe(logs, event, &entry);
        finish(logs, &entry);
    }
    if (found.count > OTLP_EVENTS_OF_A_KIND)
        sum_up(logs, kind, found.items + OTLP_EVENTS_OF_A_KIND, found.count - OTLP_EVENTS_OF_A_KIND);
    free(found.items);
}

static void add_losses(struct logs *logs)
{
    const struct window *window = logs->window;

    for (size_t i = 0; i < window->counters.count; i++) {
        const struct window_counter *counter = &window->counters.items[i];
        const char *name = window_string(window, counter->name);
        struct log_entry entry = {.name = "ringprof.data_loss", .time = window->end, .severity = WARN};

        if (!text_starts_with(name, "lost.") || counter->value <= 0)
            continue;
        otlp_add_text(&entry.attributes, "ringprof.loss.reason", name + strlen("lost."));
        otlp_add_number(&entry.attributes, "ringprof.loss.count", counter->value);
        buffer_printf(&entry.body, "ringprof lost data: %s grew by %" PRId64, name, counter->value);
        finish(logs, &entry);
    }
}

int otlp_encode_logs(const struct window *window, otlp_requests *requests)
{
    struct logs logs = {.window = window};

    index_heaps(&logs);
    add_losses(&logs);
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        add_kind(&logs, &kinds[i]);
    intern_release(&logs.heaps);
    free(logs.heap_used.items);
    if (!logs.items.count)
        return buffer_status(&logs.items.encoded);
    return otlp_add_request(requests, window, &(struct otlp_contents){.signal = CONF_LOGS, .items = &logs.items});
}
