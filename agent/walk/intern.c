#include "agent/walk/intern.h"

#include <errno.h>
#include <string.h>

#include "agent/base/mix.h"
#include "agent/base/pages.h"
#include "ring/control.h"
#include "ring/names.h"

enum {
    MAX_STEPS = 8,
    BYTES_PER_SLOT = 16,
    LONGEST_TEXT = 2048,
    LONGEST_DESCRIPTOR = SCRATCH_NAME_SIZE - LONGEST_TEXT - 64,
};

static struct index {
    _Atomic ring_ref *slots;
    _Atomic bool full;
} indexes[2];
static size_t slot_count;

int intern_start(void)
{
    for (slot_count = 1024; slot_count < ring_file->header.generation_size / BYTES_PER_SLOT;)
        slot_count *= 2;
    for (size_t i = 0; i < 2; i++) {
        indexes[i].slots = pages_reserve_hashed(slot_count * sizeof(ring_ref));
        if (!indexes[i].slots)
            return -ENOMEM;
    }
    return 0;
}

void intern_forget(uint32_t generation)
{
    pages_clear((void *)indexes[generation % 2].slots, slot_count * sizeof(ring_ref));
    atomic_store(&indexes[generation % 2].full, false);
}

void intern_prefault(uint32_t generation)
{
    pages_prefault((void *)indexes[generation % 2].slots, slot_count * sizeof(ring_ref));
}

uint32_t intern_renewal_mark(void)
{
    return ring_file->header.generation_size / 8 * 7;
}

bool intern_is_full(uint32_t generation)
{
    return atomic_load_explicit(&indexes[generation % 2].full, memory_order_relaxed);
}

static ring_ref append(uint32_t generation, const struct ring_name *name)
{
    const ring_ref ref = ring_names_append(ring_file, generation, name);
    const uint32_t mark = intern_renewal_mark();

    if (ref ? ref < mark && ref + name->words * 4U >= mark : !atomic_exchange(&indexes[generation % 2].full, true))
        ring_bell(&ring_file->state->agent_bell);
    return ref;
}

ring_ref intern_name(const struct scratch *scratch, struct ring_name *name, size_t size)
{
    const uint8_t *names = scratch_name(scratch, 0);
    _Atomic ring_ref *slots = indexes[scratch->generation % 2].slots;
    uint8_t *bytes = (uint8_t *)name;
    uint64_t hash = 0;

    while (size % 4)
        bytes[size++] = 0;
    name->words = (uint16_t)(size / 4);
    for (size_t done = 0; done < size; done += 4) {
        uint32_t word;

        memcpy(&word, bytes + done, sizeof(word));
        hash = mix(hash, word);
    }
    for (size_t step = 0; step < MAX_STEPS; step++) {
        _Atomic ring_ref *slot = &slots[((hash >> 20) + step) & (slot_count - 1)];
        /* (N) Acquire, pairs with (O). */
        ring_ref ref = atomic_load_explicit(slot, memory_order_acquire);

        if (!ref) {
            ref = append(scratch->generation, name);
            /* (O) Release, pairs with (N): the name is whole. Losing a race for the slot only wastes a name. */
            if (ref)
                atomic_store_explicit(slot, ref, memory_order_release);
            return ref;
        }
        if (ref + size <= ring_file->header.generation_size && memcmp(names + ref, name, size) == 0)
            return ref;
    }
    return append(scratch->generation, name);
}

static uint32_t at_most(uint32_t length, uint32_t limit)
{
    return length < limit ? length : limit;
}

ring_ref intern_text(struct scratch *scratch, struct symbol text)
{
    struct ring_name_text *name = (struct ring_name_text *)scratch->name;

    *name = (struct ring_name_text){.name.kind = RING_NAME_TEXT, .length = at_most(text.length, LONGEST_TEXT)};
    if (!guard_copy(name->text, text.text, name->length))
        return 0;
    return intern_name(scratch, &name->name, sizeof(*name) + name->length);
}

ring_ref intern_method(struct scratch *scratch, const struct method_names *names, uint16_t modifiers)
{
    struct ring_name_method *name = (struct ring_name_method *)scratch->name;
    const ring_ref holder = names->holder.length ? intern_text(scratch, names->holder) : 0;
    /* Readers reject a descriptor that was cut short. */
    const struct symbol descriptor =
        names->descriptor.length <= LONGEST_DESCRIPTOR ? names->descriptor : (struct symbol){(uintptr_t) "()V", 3};

    *name = (struct ring_name_method){
        .name.kind = RING_NAME_METHOD,
        .holder = holder,
        .modifiers = modifiers,
        .name_length = (uint16_t)at_most(names->name.length, LONGEST_TEXT),
        .descriptor_length = (uint16_t)descriptor.length,
    };
    if ((names->holder.length && !holder) || !guard_copy(name->text, names->name.text, name->name_length) ||
        !guard_copy(name->text + name->name_length, descriptor.text, descriptor.length))
        return 0;
    return intern_name(scratch, &name->name, sizeof(*name) + name->name_length + descriptor.length);
}

ring_ref intern_frame(const struct scratch *scratch, enum ring_frame_kind kind, ring_ref method, ring_ref inlined_into,
                      uint16_t line, uint16_t bci)
{
    struct ring_name_frame name = {{RING_NAME_FRAME, (uint8_t)kind, 0}, method, inlined_into, line, bci};

    return method ? intern_name(scratch, &name.name, sizeof(name)) : 0;
}

ring_ref intern_stack(struct scratch *scratch)
{
    struct ring_name *name = (struct ring_name *)(scratch->headroom + SCRATCH_HEADROOM - sizeof(*name));

    *name = (struct ring_name){.kind = RING_NAME_STACK};
    return intern_name(scratch, name, sizeof(*name) + scratch->word_count * sizeof(uint32_t));
}
