#include "agent/sample/link.h"

#include <string.h>

#include "agent/base/guard/guard.h"
#include "agent/base/mix.h"
#include "agent/jvm/flags.h"
#include "agent/jvm/heap/heap.h"
#include "agent/jvm/heap/virtual_thread.h"
#include "agent/jvm/jvmti.h"
#include "agent/jvm/layout.h"
#include "agent/jvm/reflection.h"
#include "agent/jvm/structs.h"

enum {
    /* A ThreadLocal's entry is at its hash in the thread's table, or in the run of full places after that. */
    LONGEST_RUN = 64,
    SAMPLED_BUCKETS = 2048,
    TAG_BITS = 16,
    CLAIMS_PER_SAMPLE = 2,
    MOST_CLAIMS = 4 * SAMPLED_BUCKETS,
};

static _Atomic bool enabled;
static _Atomic bool heap_is_known;

/* Each holds the tags of its latest four traces. */
static _Atomic uint64_t sampled[SAMPLED_BUCKETS];
/* One trace can have any number of requests. */
static _Atomic int32_t claims;

static struct {
    uint32_t map, table, value,
        words;                    /* Thread.threadLocals, ThreadLocalMap.table, Entry.value, ThreadContext.onHeap */
    uint32_t thread, java_thread; /* JavaThread::_threadObj, Thread.eetop */
    uint32_t hash;
    uintptr_t class;
} layout;

static bool learn_hash(JNIEnv *jni, jobject own)
{
    jfieldID field = (*jni)->GetFieldID(jni, (*jni)->GetObjectClass(jni, own), "threadLocalHashCode", "I");

    if (jni_failed(jni))
        return false;
    layout.hash = (uint32_t)(*jni)->GetIntField(jni, own, field);
    return true;
}

/* The value is known by its class, so a table that the thread is just rearranging yields its own context or none. */
static uintptr_t context_of(uintptr_t thread)
{
    const uintptr_t table = heap_field(heap_field(thread, layout.map), layout.table);
    const uint32_t length = heap_array_length(table);

    for (uint32_t step = 0; step < length && step < LONGEST_RUN; step++) {
        const uintptr_t entry = heap_array_element(table, (layout.hash + step) & (length - 1));
        const uintptr_t value = heap_field(entry, layout.value);

        if (!entry)
            break;
        if (heap_class(value) == layout.class)
            return value;
    }
    return 0;
}

/* Older JVMs keep the Thread's address, and newer ones a handle. The Thread itself points back. */
static uintptr_t platform_context(uintptr_t java_thread)
{
    const uintptr_t kept = guard_word(java_thread + layout.thread);
    const bool is_object = kept && guard_word(kept + layout.java_thread) == java_thread;

    return context_of(is_object ? kept : heap_handle(java_thread + layout.thread));
}

static bool learn_layout(JNIEnv *jni, jclass class, jobject own)
{
    struct reflection with;

    layout.thread = (uint32_t)structs_offset("JavaThread::_threadObj");
    if (layout.thread == HOTSPOT_ABSENT || !reflection_open(&with, jni))
        return false;

    jclass thread = reflection_class(&with, "java/lang/Thread");
    jclass map = reflection_class(&with, "java/lang/ThreadLocal$ThreadLocalMap");
    jclass entry = reflection_class(&with, "java/lang/ThreadLocal$ThreadLocalMap$Entry");
    const bool learnt = reflection_field(&with, thread, "threadLocals", &layout.map) &&
                        reflection_field(&with, thread, "eetop", &layout.java_thread) &&
                        reflection_field(&with, map, "table", &layout.table) &&
                        reflection_field(&with, entry, "value", &layout.value) &&
                        reflection_field(&with, class, "onHeap", &layout.words) &&
                        reflection_klass(&with, class, &layout.class) && learn_hash(jni, own);

    reflection_close(&with);
    return learnt;
}

/* A heap that virtual threads have not proved readable must show the caller's own context. ZGC's takes more. */
void links_learn(JNIEnv *jni, jclass class, jobject own)
{
    const bool trusted = virtual_threads_are_readable();
    const struct thread *thread = thread_current();
    const uintptr_t java_thread = thread ? atomic_load(&thread->java_thread) : 0;

    if (!guard_ready() || !(trusted || (java_thread && !flag_is_on("UseZGC") && heap_start())))
        return;
    atomic_store(&heap_is_known, learn_layout(jni, class, own) && (trusted || platform_context(java_thread)));
}

void links_enable(bool on)
{
    atomic_store(&enabled, on);
}

static uintptr_t virtual_context(uintptr_t thread)
{
    return heap_array_start(heap_field(context_of(thread), layout.words));
}

static uintptr_t mounted_context(uintptr_t java_thread)
{
    return virtual_context(virtual_thread_mounted(java_thread));
}

void link_capture_unmounted(struct scratch *scratch, uintptr_t thread)
{
    const uintptr_t address = atomic_load(&enabled) && atomic_load(&heap_is_known) ? virtual_context(thread) : 0;
    struct thread_context context;

    if (address && guard_copy(&context, address, sizeof(context))) {
        scratch->linked = context.valid == THREAD_CONTEXT_VALID;
        scratch->link = context.link;
    }
}

static bool read_from_heap(uintptr_t java_thread, struct thread_context *context)
{
    uint32_t collections;

    if (!atomic_load_explicit(&heap_is_known, memory_order_acquire) || !heap_begin(&collections))
        return false;

    const uintptr_t address = mounted_context(java_thread);

    if (!address || !guard_copy(context, address, sizeof(*context)))
        return false;
    atomic_thread_fence(memory_order_acquire);
    return mounted_context(java_thread) == address && heap_unmoved(collections);
}

/* Some pools erase a thread's locals between tasks. That ends a span that was left open, and tells nobody. */
static bool was_erased(struct scratch *scratch, uintptr_t java_thread)
{
    uint32_t collections;

    if (!java_thread || !scratch->walked || !atomic_load_explicit(&heap_is_known, memory_order_acquire) ||
        platform_context(java_thread))
        return false;

    /* A collector may have been moving what the first look went through. */
    const bool was_still = heap_begin(&collections);
    const bool erased = !platform_context(java_thread);

    scratch->provisional |= erased && !(was_still && heap_unmoved(collections));
    return erased;
}

/* (T) Pairs with ThreadContext.write(). The writer is stopped, so the order of its instructions is all that counts. */
void link_capture(struct scratch *scratch, const struct thread *thread)
{
    struct thread_context context;

    if (!thread || !atomic_load_explicit(&enabled, memory_order_relaxed))
        return;

    const uintptr_t java_thread = atomic_load_explicit(&thread->java_thread, memory_order_relaxed);

    if (!scratch->virtual_thread)
        context = thread->trace;
    else if (!read_from_heap(java_thread, &context))
        return;
    scratch->linked =
        context.valid == THREAD_CONTEXT_VALID && (scratch->virtual_thread || !was_erased(scratch, java_thread));
    scratch->link = context.link;
}

static _Atomic uint64_t *bucket_of(const struct ring_link *link, uint16_t *tag)
{
    uint64_t words[2];

    memcpy(words, link->trace_id, sizeof(words));

    const uint64_t hash = mix(mix(mix(1, words[0]), words[1]), 1);

    *tag = (uint16_t)(hash >> (64 - TAG_BITS) | 1);
    return &sampled[hash % SAMPLED_BUCKETS];
}

static bool holds(uint64_t tags, uint16_t tag)
{
    while (tags && (uint16_t)tags != tag)
        tags >>= TAG_BITS;
    return tags != 0;
}

/* Of two writers at once one may lose, which only leaves a sample without its endpoint. */
void link_note_sampled(const struct ring_link *link)
{
    uint16_t tag;
    _Atomic uint64_t *bucket = bucket_of(link, &tag);
    const uint64_t tags = atomic_load_explicit(bucket, memory_order_relaxed);

    if (!holds(tags, tag))
        atomic_store_explicit(bucket, tags << TAG_BITS | tag, memory_order_relaxed);
    if (atomic_load_explicit(&claims, memory_order_relaxed) < MOST_CLAIMS)
        atomic_fetch_add_explicit(&claims, CLAIMS_PER_SAMPLE, memory_order_relaxed);
}

bool link_claim_sampled(const struct ring_link *link)
{
    uint16_t tag;
    const uint64_t tags = atomic_load_explicit(bucket_of(link, &tag), memory_order_relaxed);

    return holds(tags, tag) && atomic_load_explicit(&claims, memory_order_relaxed) > 0 &&
           atomic_fetch_sub_explicit(&claims, 1, memory_order_relaxed) > 0;
}
