/* What the readers of each type of record share while a window is filled. */
#pragma once

#include <string.h>

#include "lib/drain/possible.h"
#include "lib/drain/resolve.h"
#include "ring/ring.h"
#include "schema/machine_code.h"

/* A thread's last wall sample. */
struct wall_run {
    size_t number;  /* one more than its index */
    unsigned walks; /* of the stack, since it was last repeated */
};

struct reading {
    struct window *window;
    struct resolver *resolver;
    const struct ring_seal *seal;
    ARRAY(struct wall_run) wall_runs; /* by thread */
    struct possible possible;
    int64_t impossible; /* entries that were left out of records that have several */
};

/* The part of a record that is not yet read. */
struct unread {
    const uint8_t *at;
    size_t size;
};

static inline struct unread unread_after(const union ring_record_buffer *record, size_t size)
{
    return (struct unread){record->bytes + size, record->record.size - size};
}

/* Return: the next `size` bytes, or NULL if there are fewer. */
static inline const void *unread_skip(struct unread *unread, size_t size)
{
    if (size > unread->size)
        return NULL;
    unread->at += size;
    unread->size -= size;
    return unread->at - size;
}

static inline bool unread_take(struct unread *unread, void *out, size_t size)
{
    const void *bytes = unread_skip(unread, size);

    if (bytes)
        memcpy(out, bytes, size);
    return bytes;
}

/* The epoch time `before` ns ahead of a time of the ring file, moved into the window if it lies outside. */
static inline int64_t reading_time(const struct reading *reading, uint64_t time, uint64_t before)
{
    const struct window *window = reading->window;
    const uint64_t length = (uint64_t)(window->end - window->start);
    const uint64_t age = time < reading->seal->end_time ? reading->seal->end_time - time : 0;

    return age < length && before < length - age ? window->end - (int64_t)(age + before) : window->start;
}

/* Each adds one record to the window. Call them in order of time. Return: false if the record is damaged. */
bool read_sample(struct reading *reading, const union ring_record_buffer *record);
bool read_wall_repeats(struct reading *reading, const union ring_record_buffer *record);
bool read_live(struct reading *reading, const union ring_record_buffer *record);
bool read_event(struct reading *reading, const union ring_record_buffer *record);
bool read_code(struct reading *reading, const union ring_record_buffer *record);

/* Adds where a CPU sample fell. */
void read_place(struct reading *reading, const struct ring_place *place, const struct window_sample *sample);
