/*
 * Writing and reading the rings.
 *
 *   writer                                   reader
 *   ------                                   ------
 *   (E) exchange claim, acquire              (B) load head, acquire
 *   (D) load tail, acquire                       copy records out, store the window
 *       copy the record in past the head     (C) store tail, release
 *   (A) store head, release
 *   (F) store claim, release
 *
 * A pairs with B, C with D, and F with the next writer's E. There is no reserve step, so a writer killed at any point
 * leaves nothing half done below the head.
 */
#pragma once

#include "ring/file.h"

/*
 * ring_write() - append one record, whole or not at all, to this CPU's ring or else to the next that will take it.
 * Context: signal handler. Never waits, no heap; errno is left alone.
 * Return:  0; -ENOSPC or -EBUSY if no ring took it (counted as lost); -EINVAL for an impossible size.
 */
int ring_write(const struct ring_file *file, uint32_t cpu, const struct ring_record *record);

/* Bytes not yet released, over all rings. */
uint64_t ring_used(const struct ring_file *file);

static inline bool ring_half_full(const struct ring_file *file)
{
    return ring_used(file) >= (uint64_t)file->header.ring_count * file->header.ring_size / 2;
}

/* Fills `heads`, which has room for RING_MAX_RINGS. */
void ring_heads(const struct ring_file *file, uint64_t *heads);

/* Moves each tail up to its entry in `heads`. */
void ring_release(const struct ring_file *file, const uint64_t *heads);

/* Whether every tail has reached its entry in `heads`. */
bool ring_released(const struct ring_file *file, const uint64_t *heads);

/* Room for any record, suitably aligned. */
union ring_record_buffer {
    struct ring_record record;
    struct ring_sample sample;
    struct ring_event event;
    uint8_t bytes[RING_MAX_RECORD];
};

/*
 * ring_read() - copy out the record at `*position` of one ring, and step past it. It moves no tail.
 * Return: 1 for a record; 0 at `end`; -EPROTO if the ring is damaged, which leaves `*position` at `end`.
 */
int ring_read(const struct ring_file *file, uint32_t ring, uint64_t *position, uint64_t end,
              union ring_record_buffer *out);
