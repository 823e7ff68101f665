#include "agent/sources/code/piece.h"

#include <errno.h>
#include <string.h>

#include "agent/base/pages.h"
#include "agent/sources/code/references.h"
#include "agent/walk/frames.h"
#include "agent/walk/native/libraries.h"
#include "base/clock.h"
#include "ring/ring.h"

/* These bound the handler's work. What is past them goes without a line, or without a name. */
enum {
    MARGIN = 128, /* so that a sample at the edge has the instructions that led up to it */
    MAX_BYTES = PIECE_SIZE + 2 * MARGIN,
    MAX_SCOPES = 384,
    MAX_FRAMES = 4096,
    MAX_LOOK_UPS = 128,
    LOWEST_CODE = 1 << 16,
};

static struct draft {
    struct ring_code code;
    struct ring_code_scope scopes[MAX_SCOPES];
    struct ring_code_target targets[MAX_LOOK_UPS];
    uint8_t bytes[MAX_BYTES + RING_RECORD_ALIGN];
} * draft;

int piece_start(void)
{
    if (!draft)
        draft = pages_reserve(sizeof(*draft));
    return draft ? 0 : -ENOMEM;
}

static void add_scopes(struct scratch *scratch, const struct blob *blob)
{
    struct ring_code *code = &draft->code;
    const uint32_t limit = code->offset + code->byte_count;

    for (uint32_t at = code->offset, frames = 0; at < limit && code->scope_count < MAX_SCOPES && frames < MAX_FRAMES;) {
        const struct debug_point point = nmethod_debug_point(blob, blob->code + at + 1);

        /* The table ends in a sentinel, far past the code. */
        if (point.pc <= blob->code + at || point.pc - blob->code > code->stubs)
            return;
        at = (uint32_t)(point.pc - blob->code);
        scratch_clear_stack(scratch);

        const bool named = point.scope && frames_add_running(scratch, blob, point.pc) == FRAME_ADDED;

        draft->scopes[code->scope_count++] = (struct ring_code_scope){at, named ? scratch->words[0] : 0};
        frames += scratch->depth;
    }
}

static bool name_generated(struct scratch *scratch, struct ring_code_target *target)
{
    struct routine callee;

    if (!routine_find(target->address, &callee))
        return false;
    target->compile_id = callee.compile_id;
    target->words[0] = routine_name(scratch, &callee);
    /* Unlike its caller, it is on no stack, and may have been freed meanwhile. */
    return target->words[0] && blob_is_allocated(callee.blob.address) &&
           (!callee.compile_id || nmethod_id(callee.blob.address) == callee.compile_id);
}

static bool name_native(struct native_walk *walk, struct ring_code_target *target)
{
    struct library *library = libraries_find(walk, target->address);
    const ring_ref mapping = library ? library_name(library, walk->generation) : 0;

    if (!mapping)
        return false;
    target->words[0] = RING_WORD_NATIVE | mapping;
    target->words[1] = (uint32_t)(target->address - library->loaded.bias);
    return true;
}

static void add_targets(struct scratch *scratch, const struct routine *routine)
{
    struct ring_code *code = &draft->code;
    struct native_walk walk = {.generation = scratch->generation};

    for (uint32_t i = 0, look_ups = 0; i < code->byte_count && look_ups < MAX_LOOK_UPS; i++) {
        const uint32_t offset = code->offset + i;
        const struct reference found = reference_at(draft->bytes + i, code->byte_count - i, routine->start + offset);
        struct ring_code_target target = {.address = found.target, .offset = offset + found.later};

        if (found.target < LOWEST_CODE || (found.target >= routine->start && found.target < routine->end))
            continue;
        look_ups++;
        if (code_contains(found.target) ? name_generated(scratch, &target) : name_native(&walk, &target))
            draft->targets[code->target_count++] = target;
    }
}

/* Closes the gaps between the draft's parts. Return: the record's size. */
static uint32_t pack(void)
{
    const struct ring_code *code = &draft->code;
    const size_t targets_size = code->target_count * sizeof(*draft->targets);
    const size_t padding = -(size_t)code->byte_count % RING_RECORD_ALIGN;
    uint8_t *start = (uint8_t *)draft;
    size_t size = sizeof(*code) + code->scope_count * sizeof(*draft->scopes);

    memset(draft->bytes + code->byte_count, 0, padding);
    memmove(start + size, draft->targets, targets_size);
    size += targets_size;
    memmove(start + size, draft->bytes, code->byte_count + padding);
    return (uint32_t)(size + code->byte_count + padding);
}

bool piece_write(struct scratch *scratch, const struct routine *routine, uint32_t index)
{
    struct ring_code *code = &draft->code;
    const uint32_t end = (index + 1) * PIECE_SIZE + MARGIN;

    *code = (struct ring_code){
        .record = {.type = RING_RECORD_CODE, .generation = scratch->generation, .time = ring_now()},
        .processor = (uint8_t)this_processor,
        .name = routine_name(scratch, routine),
        .offset = index ? index * PIECE_SIZE - MARGIN : 0,
    };
    routine_describe(routine, code);
    if (!code->name || code->offset >= code->size)
        return false;
    code->byte_count = (uint16_t)((end < code->size ? end : code->size) - code->offset);
    if (!guard_copy(draft->bytes, routine->start + code->offset, code->byte_count))
        return false;
    if (routine->blob.is_nmethod)
        add_scopes(scratch, &routine->blob);
    add_targets(scratch, routine);
    code->record.size = pack();
    return ring_write(ring_file, scratch->cpu, &code->record) == 0;
}
