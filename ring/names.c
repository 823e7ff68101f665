#include "ring/names.h"

#include <errno.h>
#include <string.h>

ring_ref ring_names_append(const struct ring_file *file, uint32_t generation, const struct ring_name *name)
{
    struct ring_generation *half = ring_generation(file, generation);
    const uint32_t size = name->words * 4U;
    uint32_t used = atomic_load_explicit(&half->used, memory_order_relaxed);

    do {
        if (used < sizeof(*half) || (uint64_t)used + size > file->header.generation_size)
            return 0;
    } while (!atomic_compare_exchange_weak_explicit(&half->used, &used, used + size, memory_order_relaxed,
                                                    memory_order_relaxed));
    memcpy((uint8_t *)half + used, name, size);
    return used;
}

ring_ref ring_names_append_mapping(const struct ring_file *file, uint32_t generation,
                                   const struct ring_name_mapping *mapping)
{
    struct ring_generation *half = ring_generation(file, generation);
    ring_ref ref = ring_names_append(file, generation, &mapping->name);
    struct ring_name_mapping *stored = (struct ring_name_mapping *)((uint8_t *)half + ref);
    ring_ref last = atomic_load_explicit(&half->last_mapping, memory_order_relaxed);

    if (!ref)
        return 0;
    /* (G) Release, pairs with the acquire load of whoever follows the list: the mapping is whole before it is listed.
     */
    do
        stored->previous = last;
    while (!atomic_compare_exchange_weak_explicit(&half->last_mapping, &last, ref, memory_order_acq_rel,
                                                  memory_order_relaxed));
    atomic_fetch_add_explicit(&file->state->tables_wanted, 1, memory_order_release);
    return ref;
}

void ring_names_renew(const struct ring_file *file, uint32_t generation)
{
    struct ring_generation *half = ring_generation(file, generation);

    atomic_store(&half->last_mapping, 0);
    atomic_store(&half->used, sizeof(*half));
    atomic_store(&half->number, generation);
    atomic_store(&file->state->generation, generation);
    ring_count(file, RING_COUNTER_NAMES_RENEWED, 1);
}

/* The size that a name's own lengths call for. Lengths past `size` are whatever the buffer held, and only add to it. */
static uint64_t size_needed(const union ring_name_buffer *name)
{
    switch (name->name.kind) {
    case RING_NAME_TEXT:
        return sizeof(name->text) + (uint64_t)name->text.length;
    case RING_NAME_METHOD:
        return sizeof(name->method) + name->method.name_length + name->method.descriptor_length;
    case RING_NAME_FRAME:
        return sizeof(name->frame);
    case RING_NAME_THREAD:
        return sizeof(name->thread) + name->thread.os_name_length + name->thread.java_name_length;
    case RING_NAME_MAPPING:
        if (name->mapping.build_id_length > RING_MAX_BUILD_ID)
            return UINT64_MAX;
        return sizeof(name->mapping) + name->mapping.path_length;
    case RING_NAME_STACK:
        return sizeof(name->stack);
    default:
        return UINT64_MAX;
    }
}

int ring_names_read(const struct ring_file *file, uint32_t generation, ring_ref ref, union ring_name_buffer *out)
{
    const struct ring_generation *half = ring_generation(file, generation);
    const uint32_t limit = file->header.generation_size;
    const uint8_t *start = (const uint8_t *)half + ref;
    size_t size;

    if (ref < sizeof(*half) || ref % 4 || ref > limit - sizeof(out->name))
        return -EPROTO;
    memset(out, 0, sizeof(out->mapping));
    memcpy(&out->name, start, sizeof(out->name));
    size = (size_t)out->name.words * 4;
    if (size >= sizeof(out->name) && size <= limit - ref)
        memcpy(out->words + 1, start + sizeof(out->name), size - sizeof(out->name));
    else
        size = 0;
    /* The check comes after the copy, for readers that hold no tail back and may meet a renewal. */
    atomic_thread_fence(memory_order_acquire);
    if (atomic_load_explicit(&half->number, memory_order_relaxed) != generation)
        return -ESTALE;
    return size_needed(out) <= size ? out->name.kind : -EPROTO;
}
