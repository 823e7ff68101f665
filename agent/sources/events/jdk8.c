#include "agent/sources/events/jdk8.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>

#include "agent/base/own_code.h"
#include "agent/jvm/counters.h"
#include "agent/jvm/imports.h"
#include "agent/jvm/structs.h"
#include "agent/sample/obstacles.h"
#include "agent/sample/sample.h"
#include "agent/sources/events/groups.h"
#include "base/clock.h"

/* As -XX:+PrintSafepointStatistics calls the safepoints in which the JVM only tidies up. */
#define NO_OPERATION "no vm operation"

static void *polling_page;
static void *real_protect, *real_print, *real_checked_print;
static const int64_t *sync_time; /* these three are NULL under -XX:-UsePerfData */
static const int64_t *full_collections;
static const char *gc_cause;

static _Atomic(pthread_t) vm_thread;

/* The VM thread's alone. */
static const char *next_operation;
static struct {
    uint64_t start; /* 0 outside a safepoint */
    int64_t sync_time;
    const char *operation;
} stop;
static struct {
    enum {
        GC_NONE,
        GC_BEGUN,
        GC_ENDED
    } state;
    uint32_t next_id;
    uint32_t full_count;
    struct collection collection;
} gc;

static bool is_vm_thread(void)
{
    return pthread_equal(atomic_load_explicit(&vm_thread, memory_order_relaxed), pthread_self());
}

void jdk8_operation_begins(const char *name)
{
    atomic_store_explicit(&vm_thread, pthread_self(), memory_order_relaxed);
    next_operation = name;
}

void jdk8_operation_ends(void)
{
    if (is_vm_thread())
        next_operation = NULL;
}

/* Nothing marks the end of the heap's description, so a collection is recorded once something else happens. */
static void finish_collection(void)
{
    struct collection *collection = &gc.collection;

    if (gc.state == GC_ENDED) {
        struct gc_pause pause = {gc.next_id++, "", collection->end, (int64_t)(collection->end - collection->start)};

        log_copy(pause.name, slice_of(collection->kind == COLLECTION_FULL ? "Pause Full" : "Pause Young"));
        collection->id = pause.id;
        collection->name = collector_name(gc_collector(), collection->kind);
        collection->sum_of_pauses = pause.duration;
        collection->longest_pause = pause.duration;
        collection->only_pause = &pause;
        gc_write_collection(collection);
        collection->only_pause = NULL;
    }
    gc.state = GC_NONE;
}

/* With -XX:+PrintHeapAtGC each description comes twice, and the second replaces the first. */
void jdk8_collection_begins(uint32_t full_count, uint64_t now)
{
    if (!is_vm_thread() || !stop.start)
        return;

    /* Parallel counts a full collection before this message, the others after it. */
    const bool is_full = (gc_collector() == COLLECTOR_PARALLEL && full_count != gc.full_count) ||
                         (gc.state == GC_BEGUN && gc.collection.kind == COLLECTION_FULL);

    finish_collection();
    gc.state = GC_BEGUN;
    gc.full_count = full_count;
    gc.collection = (struct collection){
        .kind = is_full ? COLLECTION_FULL : COLLECTION_YOUNG, .start = now, .before = {UNKNOWN, UNKNOWN}};
    log_copy(gc.collection.cause, slice_of(gc_cause ? gc_cause : ""));
}

void jdk8_collection_ends(uint32_t full_count, uint64_t now)
{
    if (!is_vm_thread() || gc.state == GC_NONE)
        return;
    if (full_count != gc.full_count)
        gc.collection.kind = COLLECTION_FULL;
    gc.state = GC_ENDED;
    gc.full_count = full_count;
    gc.collection.end = now;
    gc.collection.after = (struct heap_use){UNKNOWN, UNKNOWN};
}

void jdk8_generation(uint64_t committed, uint64_t used)
{
    if (!is_vm_thread() || gc.state == GC_NONE)
        return;

    struct heap_use *heap = gc.state == GC_BEGUN ? &gc.collection.before : &gc.collection.after;

    if (heap->used == UNKNOWN)
        *heap = (struct heap_use){0, 0};
    heap->committed += (int64_t)committed * 1024;
    heap->used += (int64_t)used * 1024;
}

static void begin_safepoint(uint64_t now)
{
    atomic_store_explicit(&vm_thread, pthread_self(), memory_order_relaxed);
    stop.start = now;
    stop.sync_time = sync_time ? *sync_time : 0;
    stop.operation = next_operation;
    next_operation = NULL;
    if (full_collections)
        gc.full_count = (uint32_t)*full_collections;
}

static void end_safepoint(uint64_t now)
{
    struct safepoint safepoint = {.time_to_safepoint = UNKNOWN, .pause = (int64_t)(now - stop.start)};

    /* The JVM's clock starts a little before ours. */
    if (sync_time)
        safepoint.time_to_safepoint =
            *sync_time - stop.sync_time < safepoint.pause ? *sync_time - stop.sync_time : safepoint.pause;
    log_copy(safepoint.operation, slice_of(stop.operation ? stop.operation : NO_OPERATION));
    finish_collection();
    safepoint_write(&safepoint, now, thread_current());
}

static RELAY int hooked_protect(void *address, size_t size, int protection)
{
    if (address == polling_page) {
        const uint64_t now = ring_now();
        const int saved_errno = errno;

        if (event_group_is_on(CONF_EVENTS_SAFEPOINT) || event_group_is_on(CONF_EVENTS_GC)) {
            if (protection == PROT_NONE)
                begin_safepoint(now);
            else if (stop.start)
                end_safepoint(now);
            sample_charge(now);
        }
        if (protection != PROT_NONE)
            stop.start = 0;
        errno = saved_errno;
    }
    return ((int (*)(void *, size_t, int))real_protect)(address, size, protection);
}

/* The warning of a full code cache goes straight to the terminal. */
static void overhear_warning(const char *format)
{
    if (format[0] == 'C')
        codecache_note_full(slice_of(format), ring_now());
}

static RELAY int hooked_print(FILE *stream, const char *format, va_list arguments)
{
    overhear_warning(format);
    return ((int (*)(FILE *, const char *, va_list))real_print)(stream, format, arguments);
}

static RELAY int hooked_checked_print(FILE *stream, int level, const char *format, va_list arguments)
{
    overhear_warning(format);
    return ((int (*)(FILE *, int, const char *, va_list))real_checked_print)(stream, level, format, arguments);
}

static void watch_polling_page(void)
{
    const uintptr_t page = structs_address("os::_polling_page");

    polling_page = page ? *(void *const *)page : NULL;
    sync_time = jvm_counter("sun.rt.safepointSyncTime");
    full_collections = jvm_counter("sun.gc.collector.1.invocations");
    gc_cause = jvm_counter_text("sun.gc.cause");
    if (!polling_page || imports_redirect(PATCH_MPROTECT, (void *)hooked_protect, &real_protect) != 0)
        obstacle_say(OBSTACLE_LOG,
                     "no safepoint or GC events: cannot watch this JVM's polling page; set events=process+jvm");
}

void jdk8_listen(void)
{
    static bool watching, listening;

    if (!watching && (event_group_is_on(CONF_EVENTS_SAFEPOINT) || event_group_is_on(CONF_EVENTS_GC)) && guard_ready()) {
        watching = true;
        watch_polling_page();
    }
    if (!listening && event_group_is_on(CONF_EVENTS_CODECACHE)) {
        listening = true;
        (void)imports_redirect(PATCH_VFPRINTF, (void *)hooked_print, &real_print);
        (void)imports_redirect(PATCH_VFPRINTF_CHK, (void *)hooked_checked_print, &real_checked_print);
    }
}
