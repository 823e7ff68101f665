#include "agent/trace/link.h"

#include "agent/guard/guard.h"
#include "agent/heap/heap.h"
#include "agent/heap/reflection.h"
#include "agent/heap/virtual_thread.h"
#include "agent/hotspot/jvmti.h"

enum {
    /* A ThreadLocal's entry is at its hash in the thread's table, or in the run of full places after that. */
    LONGEST_RUN = 64,
};

static _Atomic bool enabled;
static _Atomic bool heap_is_known;

static struct {
    uint32_t map, table, value,
        words; /* Thread.threadLocals, ThreadLocalMap.table, Entry.value, ThreadContext.onHeap */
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

void links_learn(JNIEnv *jni, jclass class, jobject own)
{
    struct reflection with;

    if (!virtual_threads_are_readable() || !guard_ready() || !reflection_open(&with, jni))
        return;

    jclass thread = reflection_class(&with, "java/lang/Thread");
    jclass map = reflection_class(&with, "java/lang/ThreadLocal$ThreadLocalMap");
    jclass entry = reflection_class(&with, "java/lang/ThreadLocal$ThreadLocalMap$Entry");

    atomic_store(&heap_is_known, reflection_field(&with, thread, "threadLocals", &layout.map) &&
                                     reflection_field(&with, map, "table", &layout.table) &&
                                     reflection_field(&with, entry, "value", &layout.value) &&
                                     reflection_field(&with, class, "onHeap", &layout.words) &&
                                     reflection_klass(&with, class, &layout.class) && learn_hash(jni, own));
    reflection_close(&with);
}

void links_enable(bool on)
{
    atomic_store(&enabled, on);
}

/* The value is known by its class, so a table that the thread is just rearranging yields its own record or none. */
static uintptr_t mounted_record(uintptr_t java_thread)
{
    const uintptr_t map = heap_field(virtual_thread_mounted(java_thread), layout.map);
    const uintptr_t table = heap_field(map, layout.table);
    const uint32_t length = heap_array_length(table);

    for (uint32_t probe = 0; probe < length && probe < LONGEST_RUN; probe++) {
        const uintptr_t entry = heap_array_element(table, (layout.hash + probe) & (length - 1));
        const uintptr_t value = heap_field(entry, layout.value);

        if (!entry)
            break;
        if (heap_class(value) == layout.class)
            return heap_array_start(heap_field(value, layout.words));
    }
    return 0;
}

static bool read_from_heap(uintptr_t java_thread, struct thread_context *context)
{
    uint32_t collections;

    if (!atomic_load_explicit(&heap_is_known, memory_order_acquire) || !heap_begin(&collections))
        return false;

    const uintptr_t record = mounted_record(java_thread);

    if (!record || !guard_copy(context, record, sizeof(*context)))
        return false;
    atomic_thread_fence(memory_order_acquire);
    return mounted_record(java_thread) == record && heap_unmoved(collections);
}

/* (T) Pairs with ThreadContext.write(). The writer is stopped, so the order of its instructions is all that counts. */
void link_capture(struct scratch *scratch, const struct thread *thread)
{
    struct thread_context context;

    if (!thread || !atomic_load_explicit(&enabled, memory_order_relaxed))
        return;
    if (!scratch->virtual_thread)
        context = thread->trace;
    else if (!read_from_heap(atomic_load_explicit(&thread->java_thread, memory_order_relaxed), &context))
        return;
    scratch->linked = context.valid == THREAD_CONTEXT_VALID;
    scratch->link = context.link;
}
