#include "ring/ring.h"

#include <errno.h>
#include <string.h>

static bool size_is_possible(uint32_t size)
{
    return size >= sizeof(struct ring_record) && size <= RING_MAX_RECORD && size % RING_RECORD_ALIGN == 0;
}

/* The one or two pieces of a ring that hold `size` bytes from `position` on. */
struct stretch {
    uint8_t *first;
    size_t first_size;
    uint8_t *rest;
};

static struct stretch stretch_at(const struct ring_file *file, uint32_t ring, uint64_t position, size_t size)
{
    const size_t ring_size = file->header.ring_size;
    uint8_t *start = file->data + (size_t)ring * ring_size;
    size_t offset = position % ring_size;

    return (struct stretch){start + offset, size < ring_size - offset ? size : ring_size - offset, start};
}

static int write_to(const struct ring_file *file, uint32_t ring, const struct ring_record *record)
{
    struct ring_cursors *cursors = &file->cursors[ring];
    int err = -ENOSPC;

    /* (E) Acquire, pairs with (F): the last writer's head is visible. */
    if (atomic_exchange_explicit(&cursors->claim, 1, memory_order_acquire))
        return -EBUSY;

    uint64_t head = atomic_load_explicit(&cursors->head, memory_order_relaxed);
    /* (D) Acquire, pairs with (C) in ring_release(): the reader is done with all below the tail. */
    uint64_t tail = atomic_load_explicit(&cursors->tail, memory_order_acquire);

    if (head - tail <= file->header.ring_size - record->size) {
        struct stretch stretch = stretch_at(file, ring, head, record->size);

        memcpy(stretch.first, record, stretch.first_size);
        memcpy(stretch.rest, (const uint8_t *)record + stretch.first_size, record->size - stretch.first_size);
        /* (A) Release, pairs with (B) in ring_heads(): the record and its names are whole before the head shows it. */
        atomic_store_explicit(&cursors->head, head + record->size, memory_order_release);
        err = 0;
    }
    /* (F) Release, pairs with (E). */
    atomic_store_explicit(&cursors->claim, 0, memory_order_release);
    return err;
}

int ring_write(const struct ring_file *file, uint32_t cpu, const struct ring_record *record)
{
    const uint32_t count = file->header.ring_count;
    int err = -EBUSY;

    if (!size_is_possible(record->size))
        return -EINVAL;
    for (uint32_t i = 0; i < count; i++) {
        int result = write_to(file, (cpu + i) % count, record);

        if (result == 0)
            return 0;
        if (result == -ENOSPC)
            err = result;
    }
    ring_count(file, err == -ENOSPC ? RING_COUNTER_LOST_RING_FULL : RING_COUNTER_LOST_RING_BUSY, 1);
    ring_count(file, RING_COUNTER_RING_DROPPED_BYTES, record->size);
    return err;
}

uint64_t ring_used(const struct ring_file *file)
{
    uint64_t used = 0;

    for (uint32_t ring = 0; ring < file->header.ring_count; ring++) {
        uint64_t tail = atomic_load_explicit(&file->cursors[ring].tail, memory_order_acquire);

        used += atomic_load_explicit(&file->cursors[ring].head, memory_order_relaxed) - tail;
    }
    return used;
}

void ring_heads(const struct ring_file *file, uint64_t *heads)
{
    /* (B) Acquire, pairs with (A) in write_to(): all below the head is safe to copy. */
    for (uint32_t ring = 0; ring < file->header.ring_count; ring++)
        heads[ring] = atomic_load_explicit(&file->cursors[ring].head, memory_order_acquire);
}

void ring_release(const struct ring_file *file, const uint64_t *heads)
{
    /* (C) Release, pairs with (D) in write_to() and ring_released(): our reads are over before the room is reused. */
    for (uint32_t ring = 0; ring < file->header.ring_count; ring++)
        atomic_store_explicit(&file->cursors[ring].tail, heads[ring], memory_order_release);
}

bool ring_released(const struct ring_file *file, const uint64_t *heads)
{
    /* (D) Acquire, pairs with (C) in ring_release(). */
    for (uint32_t ring = 0; ring < file->header.ring_count; ring++)
        if (atomic_load_explicit(&file->cursors[ring].tail, memory_order_acquire) < heads[ring])
            return false;
    return true;
}

static void copy_out(const struct ring_file *file, uint32_t ring, uint64_t position, uint8_t *out, size_t size)
{
    struct stretch stretch = stretch_at(file, ring, position, size);

    memcpy(out, stretch.first, stretch.first_size);
    memcpy(out + stretch.first_size, stretch.rest, size - stretch.first_size);
}

int ring_read(const struct ring_file *file, uint32_t ring, uint64_t *position, uint64_t end,
              union ring_record_buffer *out)
{
    const size_t header_size = sizeof(out->record);
    const uint64_t start = *position;

    if (start == end)
        return 0;
    *position = end;
    if (ring >= file->header.ring_count || end - start > file->header.ring_size)
        return -EPROTO;
    copy_out(file, ring, start, out->bytes, header_size);
    if (!size_is_possible(out->record.size) || out->record.size > end - start)
        return -EPROTO;
    copy_out(file, ring, start + header_size, out->bytes + header_size, out->record.size - header_size);
    *position = start + out->record.size;
    return 1;
}
