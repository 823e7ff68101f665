#include "agent/sample/carry.h"

#include <stdlib.h>

#include "agent/walk/intern.h"
#include "ring/names.h"

enum {
    SMALLEST_NAME = sizeof(struct ring_name_text),
};

struct carry {
    struct scratch *scratch;
    uint32_t room;
    union ring_name_buffer buffer;
    ring_ref done[]; /* by old reference */
};

struct carry *carry_new(uint32_t generation, uint32_t room)
{
    const size_t slots = ring_file->header.generation_size / SMALLEST_NAME + 1;
    struct carry *carry = calloc(1, sizeof(*carry) + slots * sizeof(ring_ref));

    if (carry)
        carry->scratch = scratch_claim();
    if (!carry || !carry->scratch) {
        free(carry);
        return NULL;
    }
    /* It may not be the current one yet, and only this thread could make it an old one. */
    carry->scratch->generation = generation;
    carry->room = room;
    return carry;
}

void carry_free(struct carry *carry)
{
    if (carry)
        scratch_release(carry->scratch);
    free(carry);
}

static int read_old(struct carry *carry, ring_ref old)
{
    return ring_names_read(ring_file, carry->scratch->generation - 1, old, &carry->buffer);
}

static ring_ref put(struct carry *carry)
{
    const uint32_t size = carry->buffer.name.words * 4U;

    if (size > carry->room)
        return 0;
    carry->room -= size;
    if (carry->buffer.name.kind == RING_NAME_MAPPING)
        return ring_names_append_mapping(ring_file, carry->scratch->generation, &carry->buffer.mapping);
    return intern_name(carry->scratch, &carry->buffer.name, size);
}

/* A name refers only to names before it, which bounds the recursion. */
/* NOLINTBEGIN(misc-no-recursion) */
static bool carry_part(struct carry *carry, ring_ref whole, ring_ref *part)
{
    if (!*part)
        return true;
    *part = *part < whole ? carry_name(carry, *part) : 0;
    return *part != 0;
}

static ring_ref copy(struct carry *carry, ring_ref old)
{
    const int kind = read_old(carry, old);

    if (kind == RING_NAME_METHOD) {
        ring_ref holder = carry->buffer.method.holder;

        if (!carry_part(carry, old, &holder) || read_old(carry, old) != kind)
            return 0;
        carry->buffer.method.holder = holder;
    } else if (kind == RING_NAME_FRAME) {
        struct ring_name_frame frame = carry->buffer.frame;

        if (!carry_part(carry, old, &frame.method) || !carry_part(carry, old, &frame.inlined_into))
            return 0;
        carry->buffer.frame = frame;
    } else if (kind != RING_NAME_TEXT && kind != RING_NAME_MAPPING) {
        return 0;
    }
    return put(carry);
}

ring_ref carry_name(struct carry *carry, ring_ref old)
{
    if (!old || old >= ring_file->header.generation_size)
        return 0;

    ring_ref *done = &carry->done[old / SMALLEST_NAME];

    if (!*done)
        *done = copy(carry, old);
    return *done;
}
/* NOLINTEND(misc-no-recursion) */
