#include "lib/window/merge.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* For each id in `from`, the same thing's id in `into`, or 0 until it is needed there. */
struct copier {
    struct window *into;
    const struct window *from;
    uint32_t *strings, *methods, *frames, *stacks, *threads;
};

static bool copier_open(struct copier *copier, struct window *into, const struct window *from)
{
    *copier = (struct copier){.into = into, .from = from};
    copier->strings = calloc((size_t)from->strings.count + from->methods.count + from->frames.count +
                                 from->stacks.count + from->threads.count + 1,
                             sizeof(uint32_t));
    if (!copier->strings)
        return false;
    copier->methods = copier->strings + from->strings.count;
    copier->frames = copier->methods + from->methods.count;
    copier->stacks = copier->frames + from->frames.count;
    copier->threads = copier->stacks + from->stacks.count;
    return true;
}

static int copier_close(struct copier *copier)
{
    free(copier->strings);
    return window_status(copier->into);
}

static uint32_t copy_once(struct copier *copier, uint32_t *copies, const struct intern *table, uint32_t id,
                          uint32_t (*copy)(struct copier *, uint32_t))
{
    if (!id || id > table->count)
        return 0;
    if (!copies[id - 1])
        copies[id - 1] = copy(copier, id);
    return copies[id - 1];
}

#define COPY(copier, table, id) copy_once(copier, (copier)->table, &(copier)->from->table, id, copy_into_##table)

static uint32_t copy_into_strings(struct copier *copier, uint32_t id)
{
    return window_add_string(copier->into, window_string(copier->from, id));
}

static uint32_t copy_into_methods(struct copier *copier, uint32_t id)
{
    struct window_method method = *window_method(copier->from, id);
    struct window_mapping mapping = *window_mapping(copier->from, method.mapping);
    mapping.path = COPY(copier, strings, mapping.path);
    mapping.build_id = COPY(copier, strings, mapping.build_id);
    method.mapping = window_add_mapping(copier->into, &mapping);
    method.class_name = COPY(copier, strings, method.class_name);
    method.name = COPY(copier, strings, method.name);
    method.descriptor = COPY(copier, strings, method.descriptor);
    return window_add_method(copier->into, &method);
}

static uint32_t copy_into_frames(struct copier *copier, uint32_t id)
{
    struct window_frame frame = *window_frame(copier->from, id);
    frame.method = COPY(copier, methods, frame.method);
    return window_add_frame(copier->into, &frame);
}

static uint32_t copy_into_stacks(struct copier *copier, uint32_t id)
{
    struct window_stack stack = window_stack(copier->from, id);
    uint32_t frames[WINDOW_MAX_DEPTH];
    for (size_t i = 0; i < stack.depth; i++)
        frames[i] = COPY(copier, frames, stack.frames[i]);
    return window_add_stack(copier->into, frames, stack.depth);
}

static uint32_t copy_thread(struct copier *copier, uint32_t id, uint32_t carrier)
{
    struct window_thread thread = *window_thread(copier->from, id);
    thread.os_name = COPY(copier, strings, thread.os_name);
    thread.java_name = COPY(copier, strings, thread.java_name);
    thread.carrier = carrier;
    return window_add_thread(copier->into, &thread);
}

static uint32_t copy_into_threads(struct copier *copier, uint32_t id)
{
    return copy_thread(copier, id, copy_thread(copier, window_thread(copier->from, id)->carrier, 0));
}

static void copy_sample(struct copier *copier, struct window_sample sample)
{
    struct window_lock lock = *window_lock(copier->from, sample.lock);
    lock.class_name = COPY(copier, strings, lock.class_name);
    lock.owner = COPY(copier, threads, lock.owner);
    sample.lock = window_add_lock(copier->into, &lock);
    sample.thread = COPY(copier, threads, sample.thread);
    sample.stack = COPY(copier, stacks, sample.stack);
    sample.subject = COPY(copier, strings, sample.subject);
    sample.link = window_add_link(copier->into, window_link(copier->from, sample.link));
    window_add_sample(copier->into, &sample);
}

static void copy_event(struct copier *copier, struct window_event event)
{
    const struct event_field *fields[EVENT_MAX_VALUES];
    union window_value values[EVENT_MAX_VALUES];
    size_t count = event_type_flatten(event.type, fields);
    for (size_t i = 0; i < count; i++) {
        values[i] = copier->from->values.items[event.first_value + i];
        uint32_t id = (uint32_t)values[i].number;
        enum event_field_kind kind = fields[i]->kind;
        if (kind == FIELD_STRING || kind == FIELD_POOLED || kind == FIELD_CLASS)
            values[i].number = COPY(copier, strings, id);
        else if (kind == FIELD_THREAD)
            values[i].number = COPY(copier, threads, id);
        else if (kind == FIELD_METHOD)
            values[i].number = COPY(copier, methods, id);
        else if (kind == FIELD_STACK)
            values[i].number = COPY(copier, stacks, id);
    }
    event.thread = COPY(copier, threads, event.thread);
    event.stack = COPY(copier, stacks, event.stack);
    window_add_event(copier->into, &event, values);
}

void window_copy_properties(struct window *into, const struct window *from)
{
    for (size_t i = 0; i < from->attributes.count; i++) {
        const struct window_property *attribute = &from->attributes.items[i];
        const char *key = window_string(from, attribute->key);
        const char *value = window_string(from, attribute->value);
        if (attribute->is_number)
            window_set_number_attribute(into, key, strtoll(value, NULL, 10));
        else
            window_set_attribute(into, key, value);
    }
    for (size_t i = 0; i < from->settings.count; i++)
        window_set_setting(into, window_string(from, from->settings.items[i].key),
                           window_string(from, from->settings.items[i].value));
}

static void copy_identity(struct window *into, const struct window *from)
{
    memcpy(into->run_id, from->run_id, sizeof(into->run_id));
    into->number = from->number;
    into->start = from->start;
    into->end = from->end;
    into->cpu_period = from->cpu_period;
    into->wall_period = from->wall_period;
    window_copy_properties(into, from);
}

static void keep_shared(const struct window *into, window_properties *properties, const struct window *from,
                        const char *(*get)(const struct window *, const char *))
{
    size_t kept = 0;
    for (size_t i = 0; i < properties->count; i++) {
        const char *other = get(from, window_string(into, properties->items[i].key));
        if (other && strcmp(other, window_string(into, properties->items[i].value)) == 0)
            properties->items[kept++] = properties->items[i];
    }
    properties->count = kept;
}

static int64_t shorter_period(int64_t a, int64_t b)
{
    return a <= 0 || (b > 0 && b < a) ? b : a;
}

void window_merge_description(struct window *into, const struct window *from)
{
    if (into->end == 0) {
        copy_identity(into, from);
    } else {
        if (memcmp(into->run_id, from->run_id, sizeof(into->run_id)) != 0)
            memset(into->run_id, 0, sizeof(into->run_id));
        into->start = from->start < into->start ? from->start : into->start;
        into->end = from->end > into->end ? from->end : into->end;
        into->cpu_period = shorter_period(into->cpu_period, from->cpu_period);
        into->wall_period = shorter_period(into->wall_period, from->wall_period);
        keep_shared(into, &into->attributes, from, window_attribute);
        keep_shared(into, &into->settings, from, window_setting);
    }
    for (size_t i = 0; i < from->counters.count; i++)
        window_count(into, window_string(from, from->counters.items[i].name), from->counters.items[i].value);
}

int window_merge(struct window *into, const struct window *from)
{
    struct copier copier;
    if (!copier_open(&copier, into, from))
        return -ENOMEM;
    window_merge_description(into, from);
    for (size_t i = 0; i < from->samples.count; i++)
        copy_sample(&copier, from->samples.items[i]);
    for (size_t i = 0; i < from->events.count; i++)
        copy_event(&copier, from->events.items[i]);
    return copier_close(&copier);
}

static int keep_snapshot(struct live_snapshots *snapshots, const struct window *window, enum sample_type type)
{
    uint8_t key[WINDOW_RUN_ID_SIZE + 1] = {(uint8_t)type};
    memcpy(key + 1, window->run_id, WINDOW_RUN_ID_SIZE);
    uint32_t run = intern_add(&snapshots->runs, key, sizeof(key));
    if (!run || (run > snapshots->windows.count && !array_extend(&snapshots->windows, run - snapshots->windows.count)))
        return -ENOMEM;
    struct window **latest = &snapshots->windows.items[run - 1];
    if (*latest && (*latest)->end > window->end)
        return 0;

    window_free(*latest);
    *latest = window_new();
    struct copier copier;
    if (!*latest || !copier_open(&copier, *latest, window))
        return -ENOMEM;
    copy_identity(*latest, window);
    (*latest)->start = window->end;
    for (size_t i = 0; i < window->samples.count; i++) {
        if (window->samples.items[i].type == type)
            copy_sample(&copier, window->samples.items[i]);
    }
    return copier_close(&copier);
}

/* A snapshot may be empty, and then says that what an earlier one held is gone. */
static bool has_snapshot(const struct window *window, enum sample_type type)
{
    char counter[64];

    for (size_t i = 0; i < window->samples.count; i++)
        if (window->samples.items[i].type == type)
            return true;
    (void)snprintf(counter, sizeof(counter), "%s.snapshots", profile_types[type].name);
    return window_counter(window, counter) > 0;
}

int live_snapshots_take(struct live_snapshots *snapshots, struct window *window)
{
    size_t kept = 0;
    int error = 0;
    for (enum sample_type type = 0; type < SAMPLE_TYPE_COUNT && !error; type++)
        if (profile_is(type, PROFILE_SNAPSHOT) && has_snapshot(window, type))
            error = keep_snapshot(snapshots, window, type);
    for (size_t i = 0; i < window->samples.count; i++) {
        if (!profile_is(window->samples.items[i].type, PROFILE_SNAPSHOT))
            window->samples.items[kept++] = window->samples.items[i];
    }
    window->samples.count = kept;
    return error;
}

void live_snapshots_release(struct live_snapshots *snapshots)
{
    for (size_t i = 0; i < snapshots->windows.count; i++)
        window_free(snapshots->windows.items[i]);
    free((void *)snapshots->windows.items);
    intern_release(&snapshots->runs);
    *snapshots = (struct live_snapshots){0};
}
