#include "agent/sample/renewal.h"

#include "agent/walk/intern.h"
#include "ring/control.h"
#include "ring/names.h"
#include "ring/ring.h"

/* What keeps the generation before the current one from being reused. */
static enum {
    HELD_BY_NOBODY,
    HELD_BY_WRITERS,
    HELD_BY_RECORDS,
} held;
static uint64_t last_heads[RING_MAX_RINGS];
static bool asked_for_seal;

static void release_previous(uint32_t generation, renewal_carry *carry)
{
    if (held == HELD_BY_WRITERS && scratch_drained() && carry(generation)) {
        ring_heads(ring_file, last_heads);
        intern_forget(generation - 1);
        held = HELD_BY_RECORDS;
        asked_for_seal = false;
    }
    if (held == HELD_BY_RECORDS && ring_released(ring_file, last_heads))
        held = HELD_BY_NOBODY;
}

void renewal_tend(renewal_carry *carry)
{
    const uint32_t generation = scratch_generation();
    const uint32_t used = atomic_load(&ring_generation(ring_file, generation)->used);
    const bool full = intern_is_full(generation);

    release_previous(generation, carry);
    if (held == HELD_BY_NOBODY && (full || used >= intern_renewal_mark())) {
        intern_prefault(generation + 1);
        ring_names_renew(ring_file, generation + 1);
        /* Before others can use up the room. What this misses is carried once the writers have moved on. */
        (void)carry(generation + 1);
        scratch_set_generation(generation + 1);
        held = HELD_BY_WRITERS;
        release_previous(generation + 1, carry);
    } else if (held == HELD_BY_RECORDS && !asked_for_seal && (full || used >= ring_file->header.generation_size / 2)) {
        asked_for_seal = true;
        atomic_fetch_add(&ring_file->state->seals_wanted, 1);
        ring_bell(&ring_file->state->exporter_bell);
    }
}
