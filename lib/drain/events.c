/* Records that become events, by the table of schema/event_types.h. */
#include "lib/drain/reading.h"
#include "lib/window/names.h"

static bool is_real(enum event_field_kind kind)
{
    return kind == FIELD_FLOAT || kind == FIELD_DOUBLE || kind == FIELD_PERCENTAGE;
}

/* Return: whether a field of this kind holds one of the window's ids, and then what a name in it is. */
static bool is_named(enum event_field_kind kind, enum resolve_as *as)
{
    switch (kind) {
    case FIELD_STRING:
    case FIELD_POOLED:
        *as = RESOLVE_TEXT;
        return true;
    case FIELD_CLASS:
        *as = RESOLVE_CLASS;
        return true;
    case FIELD_METHOD:
        *as = RESOLVE_METHOD;
        return true;
    case FIELD_THREAD:
        *as = RESOLVE_THREAD;
        return true;
    case FIELD_STACK:
        *as = RESOLVE_STACK;
        return true;
    default:
        return false;
    }
}

static bool take_text(struct window *window, struct unread *unread, enum resolve_as as, union window_value *value)
{
    uint16_t length;
    const char *text = unread_take(unread, &length, sizeof(length)) ? unread_skip(unread, length) : NULL;

    if (!text || (as != RESOLVE_TEXT && as != RESOLVE_CLASS))
        return false;
    value->number =
        as == RESOLVE_CLASS ? window_add_class_name(window, text, length) : window_add_text(window, text, length);
    return true;
}

static bool take_value(struct reading *reading, uint32_t generation, struct unread *unread, enum event_field_kind kind,
                       union window_value *value)
{
    enum resolve_as as = RESOLVE_TEXT;
    const bool named = is_named(kind, &as);
    ring_ref ref;
    uint8_t tag;

    if (!unread_take(unread, &tag, sizeof(tag)))
        return false;
    switch (tag) {
    case RING_VALUE_INTEGER:
        if (!unread_take(unread, &value->number, sizeof(value->number)))
            return false;
        if (is_real(kind))
            value->real = (double)value->number;
        return !named || value->number == 0;
    case RING_VALUE_REAL:
        return is_real(kind) && unread_take(unread, &value->real, sizeof(value->real));
    case RING_VALUE_TEXT:
        return named && take_text(reading->window, unread, as, value);
    case RING_VALUE_NAME:
        if (!named || !unread_take(unread, &ref, sizeof(ref)))
            return false;
        value->number = resolve(reading->resolver, generation, ref, as);
        return true;
    default:
        return false;
    }
}

bool read_event(struct reading *reading, const union ring_record_buffer *record)
{
    const struct ring_event *in = &record->event;
    const uint32_t generation = in->record.generation;
    const struct event_field *fields[EVENT_MAX_VALUES];
    union window_value values[EVENT_MAX_VALUES] = {0};

    if (in->record.size < sizeof(*in))
        return false;

    struct window_event event = {.type = event_type_find(in->type)};
    struct unread unread = unread_after(record, sizeof(*in));
    const uint32_t *words = unread_skip(&unread, in->word_count * sizeof(*words));

    /* A later release's. */
    if (!event.type)
        return true;
    if (!words || !possible_duration(&reading->possible, in->duration))
        return false;

    const size_t count = event_type_flatten(event.type, fields);

    for (size_t i = 0; i < count && i < in->value_count; i++) {
        if (!take_value(reading, generation, &unread, fields[i]->kind, &values[i]))
            return false;
        /* In an event that takes time, these are parts of it, such as a collection's longest pause. */
        if (fields[i]->kind == FIELD_TIMESPAN && (event.type->flags & EVENT_HAS_DURATION) && values[i].number > 0 &&
            !possible_duration(&reading->possible, (uint64_t)values[i].number))
            return false;
    }
    if (event.type->flags & EVENT_HAS_DURATION)
        event.duration = (int64_t)in->duration;
    if (event.type->flags & EVENT_HAS_THREAD)
        event.thread = resolve(reading->resolver, generation, in->record.thread, RESOLVE_THREAD);
    if (event.type->flags & EVENT_HAS_STACK)
        event.stack = resolve_words(reading->resolver, generation, words, in->word_count);
    /* An event belongs to the window in which it ended, and may have begun before it. */
    event.time = reading_time(reading, in->record.time, 0) - event.duration;
    window_add_event(reading->window, &event, values);
    return true;
}
