#include "cli/common/page/model.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "lib/analysis/application.h"
#include "lib/analysis/focus.h"
#include "lib/window/fields.h"
#include "lib/window/names.h"
#include "lib/window/thin.h"

/* The model's ids for a window's, found as they are needed. */
struct translation {
    struct model *model;
    const struct window *window;
    uint32_t *method_names, *stack_nodes;
    bool *is_application; /* by method */
};

void model_release(struct model *model)
{
    intern_release(&model->names);
    intern_release(&model->nodes);
    intern_release(&model->services);
    intern_release(&model->profiles);
    intern_release(&model->application);
    intern_release(&model->runs);
    slots_release(&model->slots);
    free(model->throttling.items);
    buffer_release(&model->filter);
    buffer_release(&model->findings);
    buffer_release(&model->text);
}

static uint32_t add_name(struct model *model, const char *name)
{
    return intern_add(&model->names, name, strlen(name));
}

static uint32_t add_node(struct model *model, uint32_t parent, uint32_t name, uint32_t kind)
{
    struct node node = {parent, name * LABEL_KINDS + kind};
    return intern_add(&model->nodes, &node, sizeof(node));
}

static uint32_t name_of_method(struct translation *ids, uint32_t method)
{
    struct model *model = ids->model;
    if (!ids->method_names[method]) {
        model->text.size = 0;
        names_append_method(&model->text, ids->window, method);
        ids->method_names[method] = add_name(model, buffer_text(&model->text));
        if (ids->is_application[method])
            intern_add(&model->application, &ids->method_names[method], sizeof(uint32_t));
    }
    return ids->method_names[method];
}

static uint32_t node_of_stack(struct translation *ids, uint32_t id)
{
    if (ids->stack_nodes[id])
        return ids->stack_nodes[id];
    struct window_stack stack = window_stack(ids->window, id);
    uint32_t node = stack.depth ? 0 : add_node(ids->model, 0, add_name(ids->model, "[no stack]"), FRAME_MARKER);
    for (size_t i = stack.depth; i-- > 0;) {
        const struct window_frame *frame = window_frame(ids->window, stack.frames[i]);
        node = add_node(ids->model, node, name_of_method(ids, frame->method), frame->kind);
    }
    ids->stack_nodes[id] = node;
    return node;
}

static void add_sample(struct translation *ids, const struct window_sample *sample)
{
    struct model *model = ids->model;
    const char *subject = window_string(ids->window, sample->subject);
    const char *thread = names_thread(ids->window, sample->thread);
    bool is_probe = sample->type == SAMPLE_PROBE;
    struct profile_key profile = {sample->type, add_name(model, is_probe ? subject : profile_types[sample->type].name),
                                  model->side};
    struct cell cell = {
        .series = SERIES_FIRST_PROFILE + intern_add(&model->profiles, &profile, sizeof(profile)) - 1,
        .node = node_of_stack(ids, sample->stack),
        .thread = add_name(model, *thread ? thread : "[no thread]"),
    };
    if (*subject && !is_probe) {
        model->text.size = 0;
        names_append_class(&model->text, subject);
        cell.node = add_node(model, cell.node, add_name(model, buffer_text(&model->text)), LABEL_CLASS);
    }
    if (model->is_diff || profile_is(sample->type, PROFILE_SNAPSHOT))
        slots_add(&model->slots, &cell, (double)sample->value);
    else
        slots_add_sample(&model->slots, cell, ids->window, sample);
}

/* An event that stands for many has their time, which lay anywhere in its slice. */
static void add_period(struct model *model, enum series series, const struct window *window,
                       const struct window_event *event)
{
    const int64_t slice = thinning_slice(window->end - window->start);
    int64_t start = event->time;
    int64_t length = event->duration;
    if (event->others && start >= window->start && start < window->end) {
        length = MIN(window_sum(start - start % slice, slice), window->end);
        start = MAX(start - start % slice, window->start);
        length -= start;
    }
    if (event->duration > 0)
        slots_spread(&model->slots, (struct cell){.series = series}, start, length,
                     (double)event->duration * (double)window_event_count(event));
}

/* The event holds a running total, so what counts is its growth since the run's last reading. */
static int add_throttling(struct model *model, const struct window *window, const struct window_event *event)
{
    uint32_t run = intern_add(&model->runs, window->run_id, sizeof(window->run_id));
    if (!run || (run > model->throttling.count && !array_push(&model->throttling)))
        return -ENOMEM;
    struct throttle_reading *last = &model->throttling.items[run - 1];
    struct throttle_reading now = {event->time, window_event_number(window, event, "cpuThrottledTime")};
    if (last->time > 0 && now.time > last->time && now.total >= last->total)
        slots_spread(&model->slots, (struct cell){.series = SERIES_THROTTLING}, last->time, now.time - last->time,
                     (double)now.total - (double)last->total);
    *last = now;
    return 0;
}

static int add_event(struct model *model, const struct window *window, const struct window_event *event)
{
    if (window_event_is(event, "jdk.GCPhasePause"))
        add_period(model, SERIES_GC, window, event);
    else if (window_event_is(event, "jdk.SafepointBegin"))
        add_period(model, SERIES_SAFEPOINTS, window, event);
    else if (window_event_is(event, "jdk.GCHeapSummary"))
        slots_spread(&model->slots, (struct cell){.series = SERIES_HEAP}, event->time, 0,
                     (double)window_event_number(window, event, "heapUsed"));
    else if (window_event_is(event, "jdk.ContainerCPUThrottling"))
        return add_throttling(model, window, event);
    return 0;
}

/* As in `top`, a wait ends in the code that took the lock. A focus takes one type, so it is shown only the waits. */
static int credit_lock_waits(struct window *window)
{
    struct window_sample *samples = window->samples.items;
    size_t count = window->samples.count;
    size_t waits = 0;
    for (size_t i = 0; i < count; i++) {
        struct window_sample sample = samples[i];
        if (sample.type == SAMPLE_LOCK) {
            samples[i] = samples[waits];
            samples[waits++] = sample;
        }
    }
    window->samples.count = waits;
    int error = focus_apply(&(struct focus){0}, window);
    window->samples.count = count;
    return error;
}

int model_add_window(void *context, struct window *window)
{
    struct model *model = context;
    if (credit_lock_waits(window) != 0)
        return -ENOMEM;
    struct translation ids = {model, window, calloc((size_t)window->methods.count + 1, sizeof(uint32_t)),
                              calloc((size_t)window->stacks.count + 1, sizeof(uint32_t)), application_methods(window)};
    int error = ids.method_names && ids.stack_nodes && ids.is_application ? 0 : -ENOMEM;
    const char *service = window_attribute(window, "service.name");
    int64_t duration = window->start > 0 && window->end > window->start ? window->end - window->start : 0;
    int64_t fresh = duration ? duration - window->repeated : 0;

    if (service)
        intern_add(&model->services, service, strlen(service));
    model->seconds[model->side] += (double)fresh / 1e9;
    model->snapshots[model->side] +=
        window->samples.count && profile_is(window->samples.items[0].type, PROFILE_SNAPSHOT);
    if (!model->is_diff && fresh)
        slots_spread(&model->slots, (struct cell){.series = SERIES_RECORDED}, window->start, duration, (double)fresh);
    for (size_t i = 0; i < window->samples.count && !error; i++)
        add_sample(&ids, &window->samples.items[i]);
    for (size_t i = 0; i < window->events.count && !error && !model->is_diff; i++)
        error = add_event(model, window, &window->events.items[i]);
    free(ids.method_names);
    free(ids.stack_nodes);
    free(ids.is_application);
    if (model->names.failed || model->nodes.failed || model->services.failed || model->profiles.failed ||
        model->application.failed || model->slots.failed || model->text.failed)
        return -ENOMEM;
    return error;
}
