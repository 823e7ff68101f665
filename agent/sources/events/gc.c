/* Collections, and how the collector and the heap are set up. */
#include "agent/jvm/capabilities.h"
#include "agent/jvm/counters.h"
#include "agent/jvm/flags.h"
#include "agent/jvm/structs.h"
#include "agent/sources/events/groups.h"
#include "base/clock.h"

#define GROUP CONF_EVENTS_GC
#define FOUR_GIB (UINT64_C(1) << 32)

static enum collector collector;
static uint64_t heap_start, heap_reserved;
static const int64_t *young_capacity, *old_capacity;

enum collector gc_collector(void)
{
    return collector;
}

static enum collector find_collector(void)
{
    static const char *const flags[] = {
        [COLLECTOR_SERIAL] = "UseSerialGC",
        [COLLECTOR_PARALLEL] = "UseParallelGC",
        [COLLECTOR_CMS] = "UseConcMarkSweepGC",
        [COLLECTOR_G1] = "UseG1GC",
        [COLLECTOR_Z] = "UseZGC",
        [COLLECTOR_SHENANDOAH] = "UseShenandoahGC",
    };

    for (enum collector i = COLLECTOR_SERIAL; i <= COLLECTOR_SHENANDOAH; i++)
        if (flag_is_on(flags[i]))
            return i;
    return jvm_has(JVM_SILENT_SERIAL_GC) ? COLLECTOR_SERIAL : COLLECTOR_OTHER;
}

void gc_start(void)
{
    const uintptr_t heap = structs_address("Universe::_collectedHeap");
    const int32_t region = structs_offset("CollectedHeap::_reserved");

    collector = find_collector();
    if (heap && region >= 0)
        heap_start = guard_word(guard_word(heap) + (uintptr_t)region);
    heap_reserved = (uint64_t)flag_number("MaxHeapSize");
    young_capacity = jvm_counter("sun.gc.generation.0.capacity");
    old_capacity = jvm_counter("sun.gc.generation.1.capacity");
}

uint64_t gc_heap_range(uintptr_t *start)
{
    *start = heap_start;
    return heap_start && collector != COLLECTOR_Z ? heap_reserved : 0;
}

static void write_pause(const struct gc_pause *pause)
{
    EVENT_WRITE(GROUP, .type = EVENT_GC_PHASE_PAUSE, .end = pause->end, .duration = pause->duration,
                .thread = thread_current(), VALUES(INTEGER(pause->id), TEXT(pause->name)));
}

void gc_write_pause(const struct gc_pause *pause)
{
    if (event_admit(GROUP, 0))
        write_pause(pause);
}

static void write_heap(uint32_t id, const char *when, uint64_t time, struct heap_use heap)
{
    if (heap.used == UNKNOWN)
        return;
    /* ZGC does not log it. */
    if (heap.committed == UNKNOWN)
        heap.committed = (young_capacity ? *young_capacity : 0) + (old_capacity ? *old_capacity : 0);
    EVENT_WRITE(GROUP, .type = EVENT_GC_HEAP_SUMMARY, .end = time,
                VALUES(INTEGER(id), TEXT(when), INTEGER(heap_start), INTEGER(heap_start + (uint64_t)heap.committed),
                       INTEGER(heap.committed), INTEGER(heap_start + heap_reserved), INTEGER(heap_reserved),
                       INTEGER(heap.used)));
}

void gc_write_collection(const struct collection *collection)
{
    const int64_t duration = (int64_t)(collection->end - collection->start);

    if (!event_admit(GROUP, 0))
        return;
    EVENT_WRITE(GROUP, .type = EVENT_GARBAGE_COLLECTION, .end = collection->end, .duration = duration,
                .thread = thread_current(),
                VALUES(INTEGER(collection->id), TEXT(collection->name),
                       TEXT(collection->cause[0] ? collection->cause : "Unknown"), INTEGER(collection->sum_of_pauses),
                       INTEGER(collection->longest_pause)));
    EVENT_WRITE(GROUP, .type = collection->kind == COLLECTION_YOUNG ? EVENT_YOUNG_COLLECTION : EVENT_OLD_COLLECTION,
                .end = collection->end, .duration = duration, VALUES(INTEGER(collection->id)));
    write_heap(collection->id, "Before GC", collection->start, collection->before);
    write_heap(collection->id, "After GC", collection->end, collection->after);
    if (collection->only_pause)
        write_pause(collection->only_pause);
}

static void describe_collector(uint64_t now)
{
    const bool has_young = collector == COLLECTOR_Z ? jvm_has(JVM_GENERATIONAL_ZGC) : collector != COLLECTOR_SHENANDOAH;
    const char *old = collector == COLLECTOR_Z && has_young ? "ZGC Major" : collector_name(collector, COLLECTION_CYCLE);
    /* No target is the largest number that the flag can hold. */
    const int64_t target = flag_number("MaxGCPauseMillis");

    EVENT_WRITE(GROUP, .type = EVENT_GC_CONFIGURATION, .end = now,
                VALUES(TEXT(has_young ? collector_name(collector, COLLECTION_YOUNG) : "N/A"), TEXT(old),
                       INTEGER(flag_number("ParallelGCThreads")), INTEGER(flag_number("ConcGCThreads")),
                       INTEGER(flag_is_on("UseDynamicNumberOfGCThreads")),
                       INTEGER(flag_is_on("ExplicitGCInvokesConcurrent")), INTEGER(flag_is_on("DisableExplicitGC")),
                       INTEGER(target > 0 && target < INT32_MAX ? target * (int64_t)NS_PER_MS : UNKNOWN),
                       INTEGER(flag_number("GCTimeRatio"))));
}

static const char *compressed_oops_mode(void)
{
    const uintptr_t base =
        structs_address("CompressedOops::_base|CompressedOops::_narrow_oop._base|Universe::_narrow_oop._base");

    if (base && guard_word(base))
        return "Non-zero based";
    return heap_start + heap_reserved > FOUR_GIB ? "Zero based" : "32-bit";
}

void gc_describe(uint64_t now)
{
    const bool compressed = flag_is_on("UseCompressedOops");

    describe_collector(now);
    EVENT_WRITE(GROUP, .type = EVENT_GC_HEAP_CONFIGURATION, .end = now,
                VALUES(INTEGER(flag_address("MinHeapSize") ? flag_number("MinHeapSize") : UNKNOWN),
                       INTEGER(heap_reserved), INTEGER(flag_number("InitialHeapSize")), INTEGER(compressed),
                       TEXT(compressed ? compressed_oops_mode() : ""), INTEGER(flag_number("ObjectAlignmentInBytes"))));
}
