/* One record for each safepoint. The exporter makes the JDK's other events of it, and finds who delayed it. */
#include "agent/jvm/structs.h"
#include "agent/sources/events/groups.h"

/* What JFR's readers show as a missing int. */
#define UNKNOWN_COUNT INT32_MIN

static uintptr_t thread_count;
static _Atomic int64_t slow_from;

void safepoint_start(void)
{
    thread_count = structs_address("Threads::_number_of_threads");
}

void safepoint_configure(const struct conf *conf)
{
    atomic_store(&slow_from, (int64_t)conf->events.slow_safepoint_ns);
}

void safepoint_write(const struct safepoint *safepoint, uint64_t end, struct thread *thread)
{
    static _Atomic uint64_t count;
    /* Those left out have ids too, so that a gap shows. */
    const uint64_t id = atomic_fetch_add_explicit(&count, 1, memory_order_relaxed) + 1;
    const bool slow = safepoint->pause >= atomic_load_explicit(&slow_from, memory_order_relaxed);

    if (!(slow ? event_admit_rare : event_admit)(CONF_EVENTS_SAFEPOINT, safepoint->pause))
        return;
    EVENT_WRITE(CONF_EVENTS_SAFEPOINT, .type = EVENT_SAFEPOINT_BEGIN, .end = end, .duration = safepoint->pause,
                .thread = thread,
                VALUES(INTEGER(id), INTEGER(thread_count ? *(const int32_t *)thread_count : UNKNOWN_COUNT),
                       INTEGER(UNKNOWN_COUNT), TEXT(safepoint->operation[0] ? safepoint->operation : "Unknown"),
                       INTEGER(safepoint->time_to_safepoint), INTEGER(slow)));
}
