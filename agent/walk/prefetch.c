#include "agent/walk/prefetch.h"

#include "agent/walk/segment.h"

enum {
    STACK_REACH = 16384,
    COMPILED_BATCH = 48,
    METHOD_BATCH = 24,
    LARGEST_FRAME = 8192,
    LARGEST_METHOD = 1 << 17,
};

static void fetch(uintptr_t address)
{
    __builtin_prefetch((const void *)address);
}

/* Each stage loads, for all methods, what the last stage fetched. */
static void fetch_names(const uintptr_t *const_methods, uint32_t count)
{
    uintptr_t pools[METHOD_BATCH];

    for (uint32_t i = 0; i < count; i++) {
        const uintptr_t pool = guard_word(const_methods[i] + hotspot.const_method.constants);
        const uintptr_t constants = pool + hotspot.pool.size;

        fetch(pool + hotspot.pool.holder);
        fetch(constants + guard_u16(const_methods[i] + hotspot.const_method.name_index) * WORD);
        fetch(constants + guard_u16(const_methods[i] + hotspot.const_method.signature_index) * WORD);
        pools[i] = pool;
    }
    for (uint32_t i = 0; i < count; i++) {
        const uintptr_t constants = pools[i] + hotspot.pool.size;

        fetch(guard_word(pools[i] + hotspot.pool.holder) + hotspot.klass.name);
        fetch(guard_word(constants + guard_u16(const_methods[i] + hotspot.const_method.name_index) * WORD));
        fetch(guard_word(constants + guard_u16(const_methods[i] + hotspot.const_method.signature_index) * WORD));
    }
    for (uint32_t i = 0; i < count; i++)
        fetch(guard_word(guard_word(pools[i] + hotspot.pool.holder) + hotspot.klass.name));
}

void prefetch_scopes(const struct scope *scopes, uint32_t count)
{
    uintptr_t const_methods[METHOD_BATCH];

    count = count < METHOD_BATCH ? count : METHOD_BATCH;
    for (uint32_t i = 0; i < count; i++) {
        fetch(scopes[i].method + hotspot.method.const_method);
        fetch((uintptr_t)frames_method_entry(scopes[i].method));
    }
    for (uint32_t i = 0; i < count; i++) {
        const_methods[i] = guard_word(scopes[i].method + hotspot.method.const_method);
        fetch(const_methods[i] + hotspot.const_method.constants);
        fetch(const_methods[i] + hotspot.const_method.size);
    }
    fetch_names(const_methods, count);
}

struct batch {
    uint32_t compiled_count;
    uint32_t interpreted_count;
    const struct cache_entry *compiled[COMPILED_BATCH];
    uintptr_t interpreted[METHOD_BATCH]; /* frame pointers, and then ConstMethods */
};

static void fetch_batch(struct batch *batch)
{
    uint32_t methods = 0;

    for (uint32_t i = 0; i < batch->interpreted_count; i++) {
        fetch(frame_slot(batch->interpreted[i], SLOT_METHOD) + hotspot.method.const_method);
        fetch(frame_slot(batch->interpreted[i], slot_of_bcp()));
    }
    for (uint32_t i = 0; i < batch->compiled_count; i++) {
        const uintptr_t nmethod = atomic_load_explicit(&batch->compiled[i]->first, memory_order_relaxed);

        fetch(nmethod + hotspot.nmethod.compile_id);
        fetch(nmethod - hotspot.heap.block_size);
    }
    for (uint32_t i = 0; i < batch->interpreted_count; i++) {
        const uintptr_t method = frame_slot(batch->interpreted[i], SLOT_METHOD);
        const uintptr_t const_method = guard_word(method + hotspot.method.const_method);
        const uintptr_t bci =
            frame_slot(batch->interpreted[i], slot_of_bcp()) - const_method - hotspot.const_method.size;

        /* A dead frame's leftovers lead nowhere, and a fault costs more than the misses. */
        if (bci < LARGEST_METHOD) {
            fetch(const_method + hotspot.const_method.constants);
            fetch((uintptr_t)frames_interpreted_entry(method, (uint32_t)bci));
            batch->interpreted[methods++] = const_method;
        }
    }
    fetch_names(batch->interpreted, methods);
    batch->compiled_count = 0;
    batch->interpreted_count = 0;
}

static bool looks_interpreted(uintptr_t fp, uintptr_t above, uintptr_t high)
{
    return fp - above < LARGEST_FRAME && fp < high && frame_slot(fp, SLOT_SENDER_SP) - fp < LARGEST_FRAME &&
           (frame_slot(fp, SLOT_METHOD) ^ frame_slot(fp, slot_of_bcp())) >> 40 == 0 &&
           frame_slot(fp, SLOT_METHOD) >> 24;
}

void prefetch_frames(uintptr_t low, uintptr_t high)
{
    const uintptr_t code_low = code_ranges.low;
    const uintptr_t code_size = code_ranges.high - code_low;
    struct batch batch;

    batch.compiled_count = 0;
    batch.interpreted_count = 0;
    if (low >= high || high - low > (uintptr_t)UINT32_MAX)
        return;
    for (uintptr_t at = low & -WORD; at < high && at < low + STACK_REACH; at += WORD) {
        const uintptr_t pc = guard_word(at);

        if (pc - code_low >= code_size)
            continue;
        if (!code_is_interpreter(pc)) {
            batch.compiled[batch.compiled_count] = frames_return_entry(pc);
            fetch((uintptr_t)batch.compiled[batch.compiled_count++]);
        } else if (looks_interpreted(guard_word(at - WORD), at, high)) {
            batch.interpreted[batch.interpreted_count++] = guard_word(at - WORD);
        }
        if (batch.compiled_count == COMPILED_BATCH || batch.interpreted_count == METHOD_BATCH)
            fetch_batch(&batch);
    }
    fetch_batch(&batch);
}
