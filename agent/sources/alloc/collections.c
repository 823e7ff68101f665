#include "agent/sources/alloc/collections.h"

#include "agent/jvm/counters.h"
#include "agent/jvm/flags.h"
#include "base/clock.h"

enum {
    /* A marking spares what was made while it ran. So its two pauses may have to pass, and then the next Remark. */
    MARKING_PAUSES_TO_JUDGE = 3,
};

static const int64_t *young, *full, *marking_pauses, *eden_capacity;
static uint64_t humongous_size; /* 0 unless the collector is G1 */
static bool is_parallel;

void collections_start(void)
{
    is_parallel = flag_is_on("UseParallelGC");
    if (flag_is_on("UseG1GC"))
        humongous_size = (uint64_t)flag_number("G1HeapRegionSize") / 2;
    else if (!is_parallel && !flag_is_on("UseSerialGC"))
        return;
    young = jvm_counter("sun.gc.collector.0.invocations");
    full = jvm_counter("sun.gc.collector.1.invocations");
    marking_pauses = jvm_counter("sun.gc.collector.2.invocations");
    eden_capacity = jvm_counter("sun.gc.generation.0.space.0.capacity");
}

bool collections_are_counted(void)
{
    return young && full;
}

static uint64_t value_of(const int64_t *counter)
{
    return counter ? (uint64_t)__atomic_load_n(counter, __ATOMIC_RELAXED) : 0;
}

struct collections collections_now(void)
{
    return (struct collections){(uint32_t)value_of(young), (uint32_t)value_of(full),
                                (uint32_t)value_of(marking_pauses)};
}

static bool may_be_born_old(uint64_t size, bool is_primitive_array)
{
    /* G1's young collections free such arrays too, since they refer to nothing. */
    if (humongous_size)
        return size > humongous_size && !is_primitive_array;
    return size >= value_of(eden_capacity) / (is_parallel ? 2 : 1);
}

struct birth collections_birth(uint64_t size, bool is_primitive_array)
{
    return (struct birth){ring_now(), collections_now(), may_be_born_old(size, is_primitive_array)};
}

bool collections_have_judged(const struct birth *birth, struct collections now)
{
    /* `now` may be from before the birth. */
    if ((int32_t)(now.full - birth->before.full) > 0)
        return true;
    if (birth->is_old)
        return (int32_t)(now.marking_pauses - birth->before.marking_pauses) >= MARKING_PAUSES_TO_JUDGE;
    return (int32_t)(now.young - birth->before.young) > 0;
}
