#include "lib/window/window.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/util/text.h"
#include "lib/window/generated.h"

/* Interning compares bytes, so padding would make equal things differ. */
_Static_assert(sizeof(struct window_mapping) == 40, "padding");
_Static_assert(sizeof(struct window_method) == 32, "padding");
_Static_assert(sizeof(struct window_frame) == 16, "padding");
_Static_assert(sizeof(struct window_thread) == 32, "padding");
_Static_assert(sizeof(struct window_link) == 24, "padding");

/* What id 0 reads as, in every table. */
static const union {
    char string[32];
    struct window_mapping mapping;
    struct window_method method;
    struct window_frame frame;
    struct window_thread thread;
    struct window_link link;
    struct window_lock lock;
} none;

#define TABLES(window)                                                                                     \
    {                                                                                                      \
        &(window)->strings, &(window)->mappings, &(window)->methods, &(window)->frames, &(window)->stacks, \
            &(window)->threads, &(window)->links, &(window)->locks                                         \
    }

struct window *window_new(void)
{
    return calloc(1, sizeof(struct window));
}

void window_free(struct window *window)
{
    if (!window)
        return;
    struct intern *tables[] = TABLES(window);
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        intern_release(tables[i]);
    free(window->samples.items);
    free(window->events.items);
    free(window->values.items);
    free(window->attributes.items);
    free(window->settings.items);
    free(window->counters.items);
    free(window);
}

int window_status(const struct window *window)
{
    const struct intern *tables[] = TABLES(window);
    bool failed = window->failed;
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        failed |= tables[i]->failed;
    return failed ? -ENOMEM : 0;
}

size_t window_memory(const struct window *window)
{
    const struct intern *tables[] = TABLES(window);
    size_t bytes = window->samples.count * sizeof(struct window_sample) +
                   window->events.count * sizeof(struct window_event) +
                   window->values.count * sizeof(union window_value);
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        bytes += tables[i]->memory;
    return bytes;
}

uint32_t window_add_text(struct window *window, const char *text, size_t size)
{
    struct buffer valid = {0};
    if (!text_is_ascii(text, size)) {
        text_append_utf8(&valid, text, size);
        window->failed |= valid.failed;
        text = (const char *)valid.data;
        size = valid.size;
    }
    uint32_t id = size ? intern_add(&window->strings, text, text_prefix_length(text, size, WINDOW_MAX_STRING)) : 0;
    buffer_release(&valid);
    return id;
}

uint32_t window_add_string(struct window *window, const char *text)
{
    return text ? window_add_text(window, text, strlen(text)) : 0;
}

static uint32_t add_fixed(struct intern *table, const void *value, size_t size)
{
    return memcmp(value, none.string, size) == 0 ? 0 : intern_add(table, value, size);
}

/* Return: the id of the name without its random parts, or 0 if it has none. */
static uint32_t add_stable_name(struct window *window, enum generated_kind kind, const char *name)
{
    const size_t size = strlen(name);
    if (!generated_may_be(kind, name, size))
        return 0;
    struct buffer stable = {0};
    buffer_append(&stable, name, size);
    generated_make_stable(kind, &stable);
    window->failed |= stable.failed;
    uint32_t id = stable.size < size ? window_add_string(window, buffer_text(&stable)) : 0;
    buffer_release(&stable);
    return id;
}

uint32_t window_add_mapping(struct window *window, const struct window_mapping *mapping)
{
    const char *path = window_string(window, mapping->path);
    const char *slash = strrchr(path, '/');
    struct window_mapping named = *mapping;
    named.stable_name = add_stable_name(window, GENERATED_LIBRARY, slash ? slash + 1 : path);
    return add_fixed(&window->mappings, &named, sizeof(named));
}

uint32_t window_add_method(struct window *window, const struct window_method *method)
{
    const char *name = method->class_name ? window_string(window, method->name) : "";
    const uint32_t stable = add_stable_name(window, GENERATED_METHOD, name);
    struct window_method named = *method;
    named.name = stable ? stable : method->name;
    return add_fixed(&window->methods, &named, sizeof(named));
}

uint32_t window_add_thread(struct window *window, const struct window_thread *thread)
{
    return add_fixed(&window->threads, thread, sizeof(*thread));
}

uint32_t window_add_link(struct window *window, const struct window_link *link)
{
    return add_fixed(&window->links, link, sizeof(*link));
}

uint32_t window_add_lock(struct window *window, const struct window_lock *lock)
{
    return lock->address ? add_fixed(&window->locks, lock, sizeof(*lock)) : 0;
}

uint32_t window_add_named_frame(struct window *window, const char *name, enum frame_kind kind)
{
    struct window_method method = {.name = window_add_string(window, name && *name ? name : "[unknown]")};
    struct window_frame frame = {.method = window_add_method(window, &method), .kind = kind};
    return add_fixed(&window->frames, &frame, sizeof(frame));
}

uint32_t window_add_frame(struct window *window, const struct window_frame *frame)
{
    if (!frame->method || frame->kind >= FRAME_KIND_COUNT)
        return window_add_named_frame(window, NULL, FRAME_MARKER);
    return intern_add(&window->frames, frame, sizeof(*frame));
}

uint32_t window_add_stack(struct window *window, const uint32_t *frames, size_t depth)
{
    if (depth <= WINDOW_MAX_DEPTH)
        return depth ? intern_add(&window->stacks, frames, depth * sizeof(*frames)) : 0;
    uint32_t cut[WINDOW_MAX_DEPTH];
    memcpy(cut, frames, sizeof(cut));
    cut[WINDOW_MAX_DEPTH - 1] = window_add_named_frame(window, WINDOW_TRUNCATED, FRAME_MARKER);
    return intern_add(&window->stacks, cut, sizeof(cut));
}

/* Clears what the sample's type does not use, so that every writer sees the same sample. */
static void normalize(struct window_sample *sample)
{
    enum sample_type type = sample->type;
    if (profile_types[type].subject == SUBJECT_NONE)
        sample->subject = 0;
    if (!profile_types[type].measures.count && (type != SAMPLE_WALL || sample->extent <= 0))
        sample->count = 0;
    if (type != SAMPLE_WALL)
        sample->extent = 0;
    if (type == SAMPLE_LOCK)
        sample->state = sample->state == THREAD_PARKED ? THREAD_PARKED : THREAD_BLOCKED;
    else if (!profile_is(type, PROFILE_HAS_STATE) || sample->state >= THREAD_STATE_COUNT)
        sample->state = THREAD_UNKNOWN;
}

void window_add_sample(struct window *window, const struct window_sample *sample)
{
    struct window_sample kept = *sample;
    if (kept.type >= SAMPLE_TYPE_COUNT)
        return;
    normalize(&kept);
    if (kept.value < 0 || kept.count < 0 || (!kept.value && !kept.count))
        return;
    struct window_sample *slot = array_push(&window->samples);
    if (slot)
        *slot = kept;
    else
        window->failed = true;
}

void window_add_event(struct window *window, const struct window_event *event, const union window_value *values)
{
    const struct event_field *fields[EVENT_MAX_VALUES];
    size_t count = event_type_flatten(event->type, fields);
    size_t first_value = window->values.count;
    union window_value *copies = array_extend(&window->values, count);
    struct window_event *slot = copies ? array_push(&window->events) : NULL;
    if (!slot) {
        window->failed = true;
        return;
    }
    for (size_t i = 0; i < count; i++)
        copies[i] = values[i];
    *slot = *event;
    slot->first_value = first_value;
}

static struct window_property *find_property(const window_properties *properties, uint32_t key)
{
    for (size_t i = 0; key && i < properties->count; i++) {
        if (properties->items[i].key == key)
            return &properties->items[i];
    }
    return NULL;
}

static void set_property(struct window *window, window_properties *properties, const char *key, const char *value,
                         bool is_number)
{
    struct window_property property = {window_add_string(window, key), window_add_string(window, value), is_number};
    if (!property.key)
        return;
    struct window_property *slot = find_property(properties, property.key);
    if (!slot)
        slot = array_push(properties);
    if (slot)
        *slot = property;
    else
        window->failed = true;
}

void window_set_attribute(struct window *window, const char *key, const char *value)
{
    set_property(window, &window->attributes, key, value, false);
}

void window_set_number_attribute(struct window *window, const char *key, int64_t value)
{
    char text[24];
    (void)snprintf(text, sizeof(text), "%" PRId64, value);
    set_property(window, &window->attributes, key, text, true);
}

void window_set_setting(struct window *window, const char *key, const char *value)
{
    set_property(window, &window->settings, key, value, false);
}

static struct window_counter *find_counter(const struct window *window, uint32_t name)
{
    for (size_t i = 0; name && i < window->counters.count; i++) {
        if (window->counters.items[i].name == name)
            return &window->counters.items[i];
    }
    return NULL;
}

void window_count(struct window *window, const char *name, int64_t amount)
{
    uint32_t id = window_add_string(window, name);
    if (!id)
        return;
    struct window_counter *counter = find_counter(window, id);
    if (!counter)
        counter = array_push(&window->counters);
    if (counter)
        *counter = (struct window_counter){id, window_sum(counter->value, amount)};
    else
        window->failed = true;
}

static const void *lookup(const struct intern *table, uint32_t id)
{
    return id && id <= table->count ? intern_key(table, id) : &none;
}

const char *window_string(const struct window *window, uint32_t id)
{
    return lookup(&window->strings, id);
}

const struct window_mapping *window_mapping(const struct window *window, uint32_t id)
{
    return lookup(&window->mappings, id);
}

const struct window_method *window_method(const struct window *window, uint32_t id)
{
    return lookup(&window->methods, id);
}

const struct window_frame *window_frame(const struct window *window, uint32_t id)
{
    return lookup(&window->frames, id);
}

const struct window_thread *window_thread(const struct window *window, uint32_t id)
{
    return lookup(&window->threads, id);
}

const struct window_link *window_link(const struct window *window, uint32_t id)
{
    return lookup(&window->links, id);
}

const struct window_lock *window_lock(const struct window *window, uint32_t id)
{
    return lookup(&window->locks, id);
}

struct window_stack window_stack(const struct window *window, uint32_t id)
{
    if (!id || id > window->stacks.count)
        return (struct window_stack){0};
    return (struct window_stack){intern_key(&window->stacks, id),
                                 intern_key_size(&window->stacks, id) / sizeof(uint32_t)};
}

static const char *get_property(const struct window *window, const window_properties *properties, const char *key)
{
    const struct window_property *found = find_property(properties, intern_find(&window->strings, key, strlen(key)));
    return found ? window_string(window, found->value) : NULL;
}

const char *window_attribute(const struct window *window, const char *key)
{
    return get_property(window, &window->attributes, key);
}

const char *window_setting(const struct window *window, const char *key)
{
    return get_property(window, &window->settings, key);
}

int64_t window_counter(const struct window *window, const char *name)
{
    const struct window_counter *counter = find_counter(window, intern_find(&window->strings, name, strlen(name)));
    return counter ? counter->value : 0;
}
