#include "agent/sample/event_record.h"

#include <string.h>

#include "agent/sample/sample.h"
#include "agent/walk/intern.h"
#include "agent/walk/walk.h"
#include "ring/ring.h"

enum {
    LARGEST_FIXED_VALUE = 1 + sizeof(int64_t),
};

static uint8_t *put(uint8_t *at, enum ring_value_tag tag, const void *payload, size_t size)
{
    *at = (uint8_t)tag;
    memcpy(at + 1, payload, size);
    return at + 1 + size;
}

static ring_ref method_ref(struct scratch *scratch, uintptr_t address)
{
    struct method method;
    struct method_names names;

    if (!address || !method_read(address, &method) || !method_names(&method, &names))
        return 0;
    return intern_method(scratch, &names, method_modifiers(&method) & ACCESS_OF_SOURCE);
}

/* `room` is for text, beyond what any value may take. */
static uint8_t *put_value(struct scratch *scratch, uint8_t *at, const struct event_value *value, size_t *room)
{
    uint16_t length;
    ring_ref ref;

    switch (value->kind) {
    case VALUE_INTEGER:
        return put(at, RING_VALUE_INTEGER, &value->integer, sizeof(value->integer));
    case VALUE_REAL:
        return put(at, RING_VALUE_REAL, &value->real, sizeof(value->real));
    case VALUE_TEXT:
        length = (uint16_t)(value->text.length < *room ? value->text.length : *room);
        *room -= length;
        at = put(at, RING_VALUE_TEXT, &length, sizeof(length));
        memcpy(at, value->text.at, length);
        return at + length;
    case VALUE_METHOD:
        ref = method_ref(scratch, value->method);
        break;
    case VALUE_CLASS:
        ref = value->class ? intern_text(scratch, class_name(value->class)) : 0;
        break;
    case VALUE_NAME:
        ref = value->name;
        break;
    default:
        ref = value->thread ? thread_ref(value->thread, scratch) : 0;
        break;
    }
    return put(at, RING_VALUE_NAME, &ref, sizeof(ref));
}

/* The values go after the stack, in the room that it has not used. */
bool event_record_write(struct scratch *scratch, const struct event *event)
{
    const uintptr_t java_thread = event->with_stack && event->thread ? atomic_load(&event->thread->java_thread) : 0;
    const size_t fixed = event->value_count * LARGEST_FIXED_VALUE + RING_RECORD_ALIGN;

    if (java_thread)
        (void)walk_java_frames(scratch, java_thread);

    uint8_t *start = scratch->headroom + SCRATCH_HEADROOM - sizeof(struct ring_event);
    uint8_t *at = (uint8_t *)(scratch->words + scratch->word_count);
    size_t room = (SCRATCH_WORDS - scratch->word_count) * sizeof(uint32_t);

    if (room < fixed)
        return false;
    room -= fixed;
    for (size_t i = 0; i < event->value_count; i++)
        at = put_value(scratch, at, &event->values[i], &room);
    while ((at - start) % RING_RECORD_ALIGN)
        *at++ = 0;

    const struct ring_event header = {
        .record.size = (uint32_t)(at - start),
        .record.type = RING_RECORD_EVENT,
        .record.generation = scratch->generation,
        .record.thread = event->thread ? thread_ref(event->thread, scratch) : event->virtual_thread,
        .record.time = event->end,
        .duration = event->duration > 0 ? (uint64_t)event->duration : 0,
        .type = (uint16_t)event->type,
        .value_count = (uint16_t)event->value_count,
        .word_count = scratch->word_count,
    };

    return ring_write(ring_file, scratch->cpu, memcpy(start, &header, sizeof(header))) == 0;
}
