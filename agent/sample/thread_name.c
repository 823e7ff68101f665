/* A thread's names, which its own handler or the agent's thread may be reading while they change. */
#include <string.h>
#include <sys/prctl.h>

#include "agent/sample/sample.h"
#include "agent/walk/intern.h"
#include "base/slice.h"

enum {
    OS_NAME_SIZE = 16,
    /* A native thread names itself soon after its start, and seldom later. */
    EARLY_ASKS = 4,
    LATE_ASK_EVERY = 64,
    REF_BITS = 30,
};

static ring_ref intern_thread(const struct thread *thread, struct scratch *scratch, uint32_t edition)
{
    struct ring_name_thread *name = (struct ring_name_thread *)scratch->name;
    const size_t java_length = thread->name_length <= THREAD_NAME_SIZE ? thread->name_length : 0;

    *name = (struct ring_name_thread){
        .name.kind = RING_NAME_THREAD,
        .os_id = (uint32_t)thread->tid,
        .java_id_low = (uint32_t)thread->java_id,
        .java_id_high = (uint32_t)(thread->java_id >> 32),
        .java_name_length = (uint16_t)java_length,
    };
    if (thread->java_id) {
        name->os_name_length = (uint16_t)java_length;
        memcpy(name->text, thread->name, java_length);
    } else if (thread->tid == current_tid() && prctl(PR_GET_NAME, name->text) == 0) {
        name->os_name_length = (uint16_t)strnlen(name->text, OS_NAME_SIZE);
    }
    memcpy(name->text + name->os_name_length, thread->name, java_length);
    /* (S) Acquire, pairs with (R) in thread_set_java_name(). */
    atomic_thread_fence(memory_order_acquire);
    if (edition % 2 || atomic_load(&thread->edition) != edition)
        return 0;
    return intern_name(scratch, &name->name, sizeof(*name) + name->os_name_length + java_length);
}

ring_ref thread_ref(struct thread *thread, struct scratch *scratch)
{
    const uint32_t edition = atomic_load(&thread->edition);
    const uint64_t stamp = ((uint64_t)edition << 17 ^ scratch->generation) << REF_BITS;
    const uint64_t ref_mask = (1ULL << REF_BITS) - 1;
    const uint64_t cached = atomic_load_explicit(&thread->cached_name, memory_order_acquire);
    bool fresh = (cached & ~ref_mask) == stamp && (cached & ref_mask);
    ring_ref ref;

    if (!thread->java_id) {
        thread->names_asked++;
        fresh = fresh && thread->names_asked > EARLY_ASKS && thread->names_asked % LATE_ASK_EVERY;
    }
    if (fresh)
        return (ring_ref)(cached & ref_mask);
    ref = intern_thread(thread, scratch, edition);
    atomic_store_explicit(&thread->cached_name, stamp | ref, memory_order_release);
    return ref;
}

/* It gets the name that Java prints for it. */
ring_ref virtual_thread_ref(uint64_t id, struct scratch *scratch)
{
    struct ring_name_thread *name = (struct ring_name_thread *)scratch->name;
    struct textbuf text = textbuf_in(name->text, THREAD_NAME_SIZE);

    *name = (struct ring_name_thread){
        .name.kind = RING_NAME_THREAD, .java_id_low = (uint32_t)id, .java_id_high = (uint32_t)(id >> 32)};
    textbuf_format(&text, "VirtualThread[#%llu]", (unsigned long long)id);
    name->java_name_length = (uint16_t)strlen(name->text);
    return intern_name(scratch, &name->name, sizeof(*name) + name->java_name_length);
}
