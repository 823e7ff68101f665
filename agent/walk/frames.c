#include "agent/walk/frames.h"

#include <errno.h>

#include "agent/base/pages.h"
#include "agent/jvm/stubs.h"
#include "agent/walk/intern.h"
#include "agent/walk/prefetch.h"

/*
 * The cache's keys, and what proves that an entry still holds:
 *
 *   pc            -> nmethod, compile id and frame size, frame and depth    the block is in use, with that compile id
 *   Method, bci   -> fingerprint, frame                                     the fingerprint
 *   Method        -> fingerprint, method                                    the fingerprint
 */
#define KEY_RUNNING (1ULL << 63)
#define KEY_BCI_SHIFT 48

enum {
    LONGEST_STUB_NAME = 64,
};

static struct cache_entry *code_cache;
static struct cache_entry *method_cache;

int frames_start(void)
{
    code_cache = pages_reserve_hashed(CACHE_ENTRIES * sizeof(*code_cache));
    method_cache = pages_reserve_hashed(CACHE_ENTRIES * sizeof(*method_cache));
    return code_cache && method_cache ? 0 : -ENOMEM;
}

static uint64_t method_key(uintptr_t method)
{
    return method | 1;
}

static uint64_t interpreted_key(uintptr_t method, uint32_t bci)
{
    return method ^ (uint64_t)bci << KEY_BCI_SHIFT;
}

const struct cache_entry *frames_return_entry(uintptr_t pc)
{
    return cache_slot(code_cache, pc);
}

const struct cache_entry *frames_method_entry(uintptr_t method)
{
    return cache_slot(method_cache, method_key(method));
}

const struct cache_entry *frames_interpreted_entry(uintptr_t method, uint32_t bci)
{
    return cache_slot(method_cache, interpreted_key(method, bci));
}

static enum frame_result add(struct scratch *scratch, ring_ref frame, uint32_t depth)
{
    if (!frame)
        return intern_is_full(scratch->generation) ? FRAME_UNNAMED : FRAME_INVALID;
    if (scratch->depth + depth > RING_MAX_FRAMES)
        return FRAME_TOO_DEEP;
    scratch->words[scratch->word_count++] = RING_WORD_NAME | frame;
    scratch->depth += depth;
    return FRAME_ADDED;
}

static ring_ref method_ref(struct scratch *scratch, const struct method *method, uint64_t fingerprint)
{
    const uint64_t key = method_key(method->address);
    struct method_names names;
    struct cached entry;
    ring_ref ref;

    if (cache_get(method_cache, key, scratch->generation, &entry) && entry.first == fingerprint)
        return (ring_ref)entry.second;
    if (!method_names(method, &names))
        return 0;
    ref = intern_method(scratch, &names, method_modifiers(method) & ACCESS_OF_SOURCE);
    if (ref)
        cache_put(method_cache, key, scratch->generation, (struct cached){fingerprint, ref, 0});
    return ref;
}

static ring_ref frame_ref(const struct scratch *scratch, const struct method *method, ring_ref name, uint32_t bci,
                          enum ring_frame_kind kind, ring_ref inlined_into)
{
    if (method_modifiers(method) & ACCESS_NATIVE)
        return intern_frame(scratch, RING_FRAME_NATIVE_METHOD, name, inlined_into, 0, RING_NO_BCI);
    if (bci >= method->code_size)
        bci = 0;
    return intern_frame(scratch, kind, name, inlined_into, method_line(method, bci), (uint16_t)bci);
}

enum frame_result frames_add_interpreted(struct scratch *scratch, const struct method *method, uintptr_t bcp)
{
    /* While JDK 8 collects garbage, the slot holds the index itself. */
    const uintptr_t offset = bcp < method->code_size ? bcp : bcp - method->code;
    const uint32_t bci = offset < method->code_size ? (uint32_t)offset : 0;
    const uint64_t key = interpreted_key(method->address, bci);
    struct cached entry;
    const bool found = cache_get(method_cache, key, scratch->generation, &entry);
    const uint64_t fingerprint = method_fingerprint(method);
    ring_ref frame;

    if (found && entry.first == fingerprint)
        return add(scratch, (ring_ref)entry.second, 1);
    frame = frame_ref(scratch, method, method_ref(scratch, method, fingerprint), bci, RING_FRAME_INTERPRETED, 0);
    if (frame)
        cache_put(method_cache, key, scratch->generation, (struct cached){fingerprint, frame, 0});
    return add(scratch, frame, 1);
}

static bool recall(const struct scratch *scratch, uint64_t key, struct cached *entry)
{
    return cache_get(code_cache, key, scratch->generation, entry) &&
           nmethod_id(entry->first) == (uint32_t)entry->second && blob_is_allocated(entry->first);
}

static enum frame_result add_recalled(struct scratch *scratch, struct cached entry)
{
    return add(scratch, (ring_ref)entry.third, (uint32_t)(entry.third >> 32));
}

/* Return: the cache's entry for it, with no frame if it could not be named. */
static struct cached decode(struct scratch *scratch, const struct blob *blob, struct debug_point point)
{
    const uint32_t depth = nmethod_scopes(blob, point, scratch->scopes, SCRATCH_SCOPES);
    enum ring_frame_kind kind = nmethod_is_optimized(blob) ? RING_FRAME_C2 : RING_FRAME_C1;
    ring_ref frame = 0;

    prefetch_scopes(scratch->scopes, depth);
    for (uint32_t i = depth; i-- > 0; kind = RING_FRAME_INLINED) {
        const struct scope *scope = &scratch->scopes[i];
        struct method method;

        if (!method_read(scope->method, &method))
            return (struct cached){0};
        frame = frame_ref(scratch, &method, method_ref(scratch, &method, method_fingerprint(&method)),
                          (uint32_t)scope->bci, kind, frame);
        if (!frame)
            break;
    }
    return (struct cached){blob->address, (uint64_t)blob->frame_size << 32 | nmethod_id(blob->address),
                           (uint64_t)depth << 32 | frame};
}

static void remember(const struct scratch *scratch, uint64_t key, struct cached entry)
{
    if ((ring_ref)entry.third)
        cache_put(code_cache, key, scratch->generation, entry);
}

enum frame_result frames_add_known_return(struct scratch *scratch, uintptr_t pc, struct compiled_frame *frame)
{
    struct cached entry;

    if (!recall(scratch, pc, &entry))
        return FRAME_INVALID;
    *frame = (struct compiled_frame){entry.first, (uint32_t)(entry.second >> 32)};
    return add_recalled(scratch, entry);
}

enum frame_result frames_add_return(struct scratch *scratch, const struct blob *blob, uintptr_t pc, uintptr_t sp)
{
    const uintptr_t original = nmethod_original_pc(blob, pc, sp);
    struct cached entry;

    if (original < blob->code || original > blob->end)
        return FRAME_INVALID;
    if (!recall(scratch, original, &entry)) {
        entry = decode(scratch, blob, nmethod_debug_point(blob, original));
        remember(scratch, original, entry);
    }
    return add_recalled(scratch, entry);
}

enum frame_result frames_add_running(struct scratch *scratch, const struct blob *blob, uintptr_t pc)
{
    const struct debug_point point = pc ? nmethod_debug_point(blob, pc) : (struct debug_point){0};
    /* Keyed by debug point rather than pc, or each instruction would push a return address out. */
    const uint64_t key = KEY_RUNNING | (point.scope ? point.pc : blob->address);
    struct cached entry;

    if (!recall(scratch, key, &entry)) {
        entry = decode(scratch, blob, point);
        remember(scratch, key, entry);
    }
    return add_recalled(scratch, entry);
}

enum frame_result frames_add_stub(struct scratch *scratch, const struct blob *blob, uintptr_t pc)
{
    const struct stub *stub = blob->frame_size ? NULL : stubs_find(pc);
    struct method_names names = {.name.text = stub ? (uintptr_t)stub->name : blob->name};

    while (names.name.length < LONGEST_STUB_NAME && guard_u8(names.name.text + names.name.length))
        names.name.length++;
    return add(scratch, intern_frame(scratch, RING_FRAME_STUB, intern_method(scratch, &names, 0), 0, 0, RING_NO_BCI),
               1);
}
