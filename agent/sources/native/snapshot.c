#include "agent/sources/native/snapshot.h"

#include <stdlib.h>

#include "agent/base/mix.h"
#include "agent/sample/carry.h"
#include "agent/sample/sample.h"
#include "agent/sources/native/blocks.h"
#include "agent/walk/intern.h"
#include "base/clock.h"
#include "ring/ring.h"

/* With the live heap's, they must stay under the mark at which names are renewed. */
#define ROOM_FOR_FRAMES (ring_file->header.generation_size / 16)
#define ROOM_FOR_STACKS (ring_file->header.generation_size / 32)
#define ROOM_FOR_RECORD (ring_file->header.ring_size / 16)

/* A younger block is most likely in use, and would stand for all of its kind that were freed. */
#define LEAST_AGE_MS 1000

struct site {
    uint64_t stack; /* as in struct block */
    uint64_t bytes;
    double blocks;
    uint64_t carried;
};

struct sites {
    struct site *items;
    size_t count;
};

static int by_stack(const void *left, const void *right)
{
    const struct site *a = left, *b = right;

    return (a->stack > b->stack) - (a->stack < b->stack);
}

static int heaviest_first(const void *left, const void *right)
{
    const struct site *a = left, *b = right;

    return a->bytes != b->bytes ? (a->bytes < b->bytes) - (a->bytes > b->bytes) : by_stack(a, b);
}

/* Young blocks weigh nothing. Return: no items if out of memory. */
static struct sites gather(void)
{
    struct sites sites = {.items = malloc(BLOCK_SLOTS * sizeof(struct site))};
    const uint32_t now_ms = (uint32_t)(ring_now() / NS_PER_MS);
    size_t count = 0;

    if (!sites.items)
        return sites;
    for (uint32_t slot = 0; slot < BLOCK_SLOTS; slot++) {
        uintptr_t address;
        const struct block *block = blocks_at(slot, &address);

        if (!block)
            continue;

        const uint64_t stack = block->stack, bytes = block->bytes, size = block->size;
        /* Read last, in case the slot has been taken again. One that was born since `now_ms` is young too. */
        const uint64_t held = now_ms - block->born_ms + LEAST_AGE_MS >= 2 * LEAST_AGE_MS ? bytes : 0;

        sites.items[count++] = (struct site){stack, held, (double)held / (double)size, 0};
    }
    qsort(sites.items, count, sizeof(struct site), by_stack);
    for (size_t i = 0; i < count; i++) {
        if (sites.count && sites.items[sites.count - 1].stack == sites.items[i].stack) {
            sites.items[sites.count - 1].bytes += sites.items[i].bytes;
            sites.items[sites.count - 1].blocks += sites.items[i].blocks;
        } else {
            sites.items[sites.count++] = sites.items[i];
        }
    }
    qsort(sites.items, sites.count, sizeof(struct site), heaviest_first);
    return sites;
}

static bool is_behind(uint64_t stack, uint32_t generation)
{
    return (ring_ref)stack && (stack >> 32) + 1 == generation;
}

static bool any_is_behind(uint32_t generation)
{
    for (uint32_t slot = 0; slot < BLOCK_SLOTS; slot++) {
        uintptr_t address;
        const struct block *block = blocks_at(slot, &address);

        if (block && is_behind(block->stack, generation))
            return true;
    }
    return false;
}

static ring_ref mark_stack(struct scratch *scratch, enum ring_mark mark)
{
    scratch_clear_stack(scratch);
    scratch_mark(scratch, mark);
    return intern_stack(scratch);
}

static ring_ref carry_stack(struct carry *carry, struct scratch *scratch, ring_ref ref)
{
    const struct ring_name_stack *old =
        (const void *)((const uint8_t *)ring_generation(ring_file, scratch->generation - 1) + ref);

    scratch_clear_stack(scratch);
    for (uint32_t i = 0; i + 1 < old->name.words && i + 3 < SCRATCH_WORDS; i++) {
        const uint32_t tag = old->words[i] & RING_WORD_TAG, rest = old->words[i] & ~RING_WORD_TAG;
        const ring_ref name = tag == RING_WORD_MARK ? rest : carry_name(carry, rest);

        if (!name && tag != RING_WORD_MARK) {
            scratch_mark(scratch, RING_MARK_NAMES_FULL);
            break;
        }
        scratch->words[scratch->word_count++] = tag | name;
        if (tag == RING_WORD_NATIVE)
            scratch->words[scratch->word_count++] = old->words[++i];
    }
    return intern_stack(scratch);
}

static void carry_sites(struct sites *sites, struct carry *carry, struct scratch *scratch)
{
    size_t used = 0;

    for (struct site *site = sites->items; site < sites->items + sites->count; site++) {
        if (!is_behind(site->stack, scratch->generation))
            continue;
        site->carried = (uint64_t)scratch->generation << 32 |
                        (used < ROOM_FOR_STACKS ? carry_stack(carry, scratch, (ring_ref)site->stack)
                                                : mark_stack(scratch, RING_MARK_OTHER_SITES));
        used += scratch->word_count * sizeof(uint32_t);
    }
    qsort(sites->items, sites->count, sizeof(struct site), by_stack);
    for (uint32_t slot = 0; slot < BLOCK_SLOTS; slot++) {
        uintptr_t address;
        struct block *block = blocks_at(slot, &address);
        struct site key = {.stack = block ? block->stack : 0};
        const struct site *site = block ? bsearch(&key, sites->items, sites->count, sizeof(key), by_stack) : NULL;

        if (site && site->carried)
            (void)atomic_compare_exchange_strong(&block->stack, &key.stack, site->carried);
    }
}

bool snapshot_carry(uint32_t generation)
{
    if (!blocks_count() || !any_is_behind(generation))
        return true;

    struct sites sites = gather();
    struct carry *carry = sites.items ? carry_new(generation, ROOM_FOR_FRAMES) : NULL;
    struct scratch *scratch = carry ? scratch_claim() : NULL;

    if (scratch) {
        scratch->generation = generation;
        carry_sites(&sites, carry, scratch);
        scratch_release(scratch);
    }
    carry_free(carry);
    free(sites.items);
    return scratch != NULL;
}

/* Return: how many sites. The last stands for all that there was no room for, so that the total stays true. */
static size_t fill(const struct sites *sites, struct scratch *scratch, struct ring_live_site *out, size_t most)
{
    size_t count = 0;

    for (const struct site *site = sites->items; site < sites->items + sites->count && site->bytes; site++) {
        const bool is_named = (ring_ref)site->stack && site->stack >> 32 == scratch->generation;
        const enum ring_mark why_not = site->stack ? RING_MARK_NAMES_FULL : RING_MARK_BROKEN;

        if (count < most)
            out[count++] =
                (struct ring_live_site){.stack = is_named ? (ring_ref)site->stack : mark_stack(scratch, why_not)};
        else
            out[count - 1].stack = mark_stack(scratch, RING_MARK_OTHER_SITES);
        out[count - 1].bytes += site->bytes;
        out[count - 1].objects += site->blocks < 1 ? 1 : (uint64_t)(site->blocks + 0.5);
    }
    return count;
}

bool snapshot_write(bool needed)
{
    static uint64_t last_digest;
    const size_t room = ROOM_FOR_RECORD < RING_MAX_RECORD ? ROOM_FOR_RECORD : RING_MAX_RECORD;
    const struct sites sites = snapshot_carry(scratch_generation()) ? gather() : (struct sites){0};
    struct ring_record *record = malloc(room);
    struct scratch *scratch = sites.items && record ? scratch_claim() : NULL;
    bool written = false;

    if (scratch) {
        struct ring_live_site *out = (struct ring_live_site *)(record + 1);
        const size_t count = fill(&sites, scratch, out, (room - sizeof(*record)) / sizeof(*out));
        uint64_t digest = 1, total = 0;

        for (size_t i = 0; i < count; i++) {
            digest = mix(mix(digest, out[i].stack), out[i].bytes);
            total += out[i].bytes;
        }
        sample_native_bytes = total;
        *record = (struct ring_record){
            .size = (uint32_t)(sizeof(*record) + count * sizeof(*out)),
            .type = RING_RECORD_NATIVE,
            .generation = scratch->generation,
            .time = ring_now(),
        };
        written = (!needed && digest == last_digest) || ring_write(ring_file, scratch->cpu, record) == 0;
        last_digest = written ? digest : 0;
        scratch_release(scratch);
    }
    free(record);
    free(sites.items);
    return written;
}
