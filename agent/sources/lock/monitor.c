/* A virtual thread may start to wait on one carrier and end on another, so waits are kept by the thread's Java id. */
#include "agent/base/guard/guard.h"
#include "agent/base/pages.h"
#include "agent/jvm/jvmti.h"
#include "agent/jvm/threads/java.h"
#include "agent/sample/budget.h"
#include "agent/sample/holders.h"
#include "agent/sample/sample.h"
#include "agent/sources/lock/lock.h"
#include "agent/walk/scratch.h"
#include "base/clock.h"

#define SEARCH_PAUSE_NS (5.0 * NS_PER_MS)

enum {
    SEARCHES_AT_ONCE = 64,
    SLOTS = 32768,
    STEPS = 5,
    STRIDE = STEPS, /* odd, so that ids in a row use every slot, and far enough to part their cache lines */
};

static struct wait {
    _Atomic uint64_t thread; /* 0 in a free slot */
    _Atomic uint64_t start;
    struct ring_awaited monitor;
} * waits;

static struct wait *slot_of(uint64_t thread, uint32_t step)
{
    return &waits[(thread * STRIDE + step) % SLOTS];
}

static struct wait *find(uint64_t thread)
{
    for (uint32_t step = 0; thread && step < STEPS; step++)
        if (atomic_load_explicit(&slot_of(thread, step)->thread, memory_order_relaxed) == thread)
            return slot_of(thread, step);
    return NULL;
}

static struct wait *claim(uint64_t thread)
{
    struct wait *own = find(thread);

    for (uint32_t step = 0; !own && thread && step < STEPS; step++) {
        uint64_t nobody = 0;

        if (atomic_compare_exchange_strong(&slot_of(thread, step)->thread, &nobody, thread))
            own = slot_of(thread, step);
    }
    return own;
}

static uint64_t id_of(JNIEnv *jni, jthread thread)
{
    return thread && !(*jni)->ExceptionCheck(jni) ? java_thread_id(jni, thread) : 0;
}

/* A search takes a system call, and there may be millions of waits in a second. Racing threads may share a turn. */
static bool may_search(uint64_t now)
{
    static _Atomic uint64_t due;
    const uint64_t next = atomic_load_explicit(&due, memory_order_relaxed);
    const uint64_t pause = (uint64_t)(SEARCH_PAUSE_NS * budget_slowdown());

    if (next > now + SEARCHES_AT_ONCE * pause)
        return false;
    atomic_store_explicit(&due, (next > now ? next : now) + pause, memory_order_relaxed);
    return true;
}

/* Only now is there an owner to be seen, and the thread has nothing better to do. */
static struct ring_awaited awaited_monitor(uint64_t now)
{
    const struct thread *thread = thread_current();
    const uintptr_t java_thread = thread && locks_are_understood() ? atomic_load(&thread->java_thread) : 0;
    uint64_t owner = 0;
    const uintptr_t monitor = java_thread ? lock_own_monitor(java_thread, &owner) : 0;
    struct lock lock;

    if (monitor && !owner && may_search(now)) {
        if (guard_ready() && thread_awaits(thread, &lock))
            owner = holder_id(lock_holder(&lock), now);
        sample_charge(now);
    }
    return (struct ring_awaited){monitor, owner};
}

static void JNICALL on_enter(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject monitor)
{
    struct wait *wait = claim(id_of(jni, thread));
    const uint64_t now = ring_now();

    (void)jvmti, (void)monitor;
    if (wait) {
        atomic_store_explicit(&wait->start, now, memory_order_relaxed);
        wait->monitor = awaited_monitor(now);
    } else {
        ring_count(ring_file, RING_COUNTER_LOST_LOCK_WAITS, 1);
    }
}

static void JNICALL on_entered(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject monitor)
{
    struct wait *wait = find(id_of(jni, thread));

    if (!wait)
        return;

    const uint64_t start = atomic_load_explicit(&wait->start, memory_order_relaxed);
    const struct ring_awaited awaited = wait->monitor;
    struct sample sample;

    atomic_store_explicit(&wait->thread, 0, memory_order_release);
    /* An earlier one may be of another wait, whose end came while the events were off. */
    if (start >= waits_since() && wait_is_picked(start, &sample)) {
        sample.kind = RING_SAMPLE_LOCK;
        sample.lock = awaited;
        wait_record(jvmti, jni, monitor, &sample);
    }
}

bool monitors_watch(bool on)
{
    const jvmtiCapabilities capabilities = {.can_generate_monitor_events = 1};
    const jvmtiEventCallbacks callbacks = {.MonitorContendedEnter = on_enter, .MonitorContendedEntered = on_entered};
    static jvmtiEnv *jvmti;

    if (!waits)
        waits = pages_reserve(SLOTS * sizeof(*waits));
    if (waits && !jvmti)
        jvmti = jvmti_open(&capabilities, &callbacks);
    if (!jvmti || !jvmti_enable(jvmti, JVMTI_EVENT_MONITOR_CONTENDED_ENTERED, on) ||
        !jvmti_enable(jvmti, JVMTI_EVENT_MONITOR_CONTENDED_ENTER, on))
        return false;
    /* Waits that are under way will never be seen to end. */
    if (!on)
        pages_clear(waits, SLOTS * sizeof(*waits));
    return true;
}
