#include "lib/formats/otlp_signals.h"

#include <string.h>

#include "base/clock.h"
#include "lib/formats/otlp_request.h"
#include "lib/window/fields.h"

enum shape {
    COUNTER, /* only grows, from the start of the run */
    LEVEL,   /* goes up and down, and adds up over JVMs */
    GAUGE,
};

enum {
    POINTS_MAX = RING_SAMPLE_KINDS,
    CUMULATIVE = 2,
};

#define SAMPLES_POINT(id, name, ...) {"samples." #name, #name},

/* A point has the value of the window's ringprof.Health event of that name. Those in seconds are stored as ns. */
static const struct metric {
    const char *name, *unit;
    enum shape shape;
    const char *description;
    const char *attribute;
    struct {
        const char *health, *label;
    } points[POINTS_MAX];
} metrics[] = {
    {"ringprof.running", "{jvm}", LEVEL, "1, and 0 in a JVM's last window", NULL, {{"running", NULL}}},
    {"ringprof.uptime", "s", GAUGE, "How long the JVM has been profiled", NULL, {{"uptime_ns", NULL}}},
    {"ringprof.cpu.time",
     "s",
     COUNTER,
     "CPU time that ringprof has used",
     "ringprof.component",
     {{"cost.handlers_ns", "agent_handlers"},
      {"cost.agent_thread_ns", "agent_thread"},
      {"cost.exporter_ns", "exporter"},
      {"cost.unwind_tables_ns", "unwind_tables"}}},
    {"ringprof.memory.usage",
     "By",
     LEVEL,
     "Memory that ringprof holds",
     "ringprof.component",
     {{"memory.agent", "agent"}, {"memory.ring_file", "ring_file"}, {"memory.exporter", "exporter"}}},
    {"ringprof.budget.limited",
     "s",
     COUNTER,
     "Time for which budget.cpu has slowed sampling",
     NULL,
     {{"budget.limited_ns", NULL}}},
    {"ringprof.samples.taken",
     "{sample}",
     COUNTER,
     "Samples taken",
     "ringprof.sample.type",
     {SAMPLERS(SAMPLES_POINT, PROFILE_SKIP)}},
    {"ringprof.samples.lost",
     "{sample}",
     COUNTER,
     "Samples lost",
     "ringprof.loss.reason",
     {{"lost.ring_full", "ring_full"},
      {"lost.ring_busy", "ring_busy"},
      {"lost.no_scratch", "no_scratch"},
      {"lost.damaged_records", "damaged_records"}}},
    {"ringprof.stacks.incomplete",
     "{stack}",
     COUNTER,
     "Stacks that lack frames or names",
     "ringprof.stack.reason",
     {{"stacks.unfinished", "unfinished"}, {"stacks.truncated", "truncated"}, {"stacks.names_full", "names_full"}}},
    {"ringprof.windows.lost",
     "{window}",
     COUNTER,
     "Windows that will reach no backend",
     "ringprof.loss.reason",
     {{"lost.windows", "unstored"}, {"export.expired", "retention"}, {"export.dropped", "dropped"}}},
    {"ringprof.export.backlog",
     "{window}",
     LEVEL,
     "Earlier windows that wait to be sent",
     NULL,
     {{"export.backlog", NULL}}},
    {"ringprof.export.sent", "{window}", COUNTER, "Windows sent", NULL, {{"export.sent", NULL}}},
    {"ringprof.export.failures",
     "{attempt}",
     COUNTER,
     "Attempts to send that failed, and are repeated",
     "ringprof.signal",
     {{"export.failed.profiles", "profiles"}, {"export.failed.logs", "logs"}, {"export.failed.metrics", "metrics"}}},
    {"ringprof.export.refused",
     "{window}",
     COUNTER,
     "Windows that the backend refused",
     "ringprof.signal",
     {{"export.refused.profiles", "profiles"}, {"export.refused.logs", "logs"}, {"export.refused.metrics", "metrics"}}},
    {"ringprof.exporter.restarts",
     "{restart}",
     COUNTER,
     "Times that the exporter was started again",
     NULL,
     {{"exporter.restarts", NULL}}},
};

struct health {
    const struct window *window;
    size_t first, end; /* the events among which it is */
    int64_t start;
};

static bool find(const struct health *health, const char *name, int64_t *value)
{
    for (size_t i = health->first; i < health->end; i++) {
        const struct window_event *event = &health->window->events.items[i];

        if (event->type->id == EVENT_HEALTH && strcmp(window_event_text(health->window, event, "name"), name) == 0) {
            *value = window_event_number(health->window, event, "value");
            return true;
        }
    }
    return false;
}

static void add_metric(struct otlp_items *items, const struct health *health, const struct metric *metric)
{
    struct otlp_attributes attributes = {0};
    Otlp__Point points[POINTS_MAX];
    Otlp__Point *list[POINTS_MAX];
    size_t count = 0;
    int64_t value;

    for (size_t i = 0; i < POINTS_MAX && metric->points[i].health; i++) {
        if (!find(health, metric->points[i].health, &value))
            continue;
        Otlp__Point *point = list[count] = &points[count];
        otlp__point__init(point);
        point->start_ns = (uint64_t)health->start;
        point->time_ns = (uint64_t)health->window->end;
        point->value_case = strcmp(metric->unit, "s") == 0 ? OTLP__POINT__VALUE_REAL : OTLP__POINT__VALUE_NUMBER;
        if (point->value_case == OTLP__POINT__VALUE_REAL)
            point->real = (double)value / NS_PER_S;
        else
            point->number = value;
        if (metric->attribute) {
            point->n_attributes = 1;
            point->attributes = &attributes.list[attributes.count];
            otlp_add_text(&attributes, metric->attribute, metric->points[i].label);
        }
        count++;
    }

    Otlp__Points data = OTLP__POINTS__INIT;
    data.n_points = count;
    data.points = list;
    data.temporality = metric->shape == GAUGE ? 0 : CUMULATIVE;
    data.monotonic = metric->shape == COUNTER;
    Otlp__Metric out = OTLP__METRIC__INIT;
    out.name = (char *)metric->name;
    out.description = (char *)metric->description;
    out.unit = (char *)metric->unit;
    *(metric->shape == GAUGE ? &out.gauge : &out.sum) = &data;
    if (count)
        otlp_add_message(items, &out.base);
}

int otlp_encode_metrics(const struct window *window, otlp_requests *requests)
{
    struct health health = {.window = window};
    struct otlp_items items = {0};
    int64_t uptime;

    for (size_t i = 0; i < window->events.count; i++) {
        if (window->events.items[i].type->id != EVENT_HEALTH)
            continue;
        health.first = health.end ? health.first : i;
        health.end = i + 1;
    }
    if (!find(&health, "uptime_ns", &uptime) || uptime < 0)
        return 0;
    health.start = window_sum(window->end, -uptime);
    for (size_t i = 0; i < COUNT_OF(metrics); i++)
        add_metric(&items, &health, &metrics[i]);
    return otlp_add_request(requests, window, &(struct otlp_contents){.signal = CONF_METRICS, .items = &items});
}
