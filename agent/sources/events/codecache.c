/* How full the code cache is. */
#include "agent/jvm/code.h"
#include "agent/sources/events/groups.h"
#include "base/clock.h"

#define GROUP CONF_EVENTS_CODECACHE

enum {
    /* A walk over the cache is followed by this many times its length of rest. */
    REST_FACTOR = 1000,
    SHORT_WALK_NS = 1000000,
};

enum heap_kind {
    HEAP_WHOLE,
    HEAP_NON_NMETHODS,
    HEAP_PROFILED,
    HEAP_NON_PROFILED,
    HEAP_KINDS,
};

/* As in JFR, and at the start of the JVM's warning. */
static const char *const names[HEAP_KINDS] = {
    "CodeCache",
    "CodeHeap 'non-nmethods'",
    "CodeHeap 'profiled nmethods'",
    "CodeHeap 'non-profiled nmethods'",
};

static _Atomic uint64_t full_at[HEAP_KINDS]; /* until it is recorded */
static _Atomic uint32_t full_count[HEAP_KINDS];

/* Their order differs between releases, but the non-profiled heap is always the last. */
static enum heap_kind kind_of(const struct code_usage *usage)
{
    const bool is_last = usage->reserved_high == code_ranges.high;

    if (code_ranges.interpreter_low >= usage->low && code_ranges.interpreter_low < usage->reserved_high)
        return is_last ? HEAP_WHOLE : HEAP_NON_NMETHODS;
    return is_last ? HEAP_NON_PROFILED : HEAP_PROFILED;
}

void codecache_note_full(struct slice message, uint64_t time)
{
    for (enum heap_kind kind = 0; kind < HEAP_KINDS; kind++) {
        if (log_starts(message, names[kind]) && log_contains(message, " is full") && event_group_is_on(GROUP)) {
            atomic_fetch_add(&full_count[kind], 1);
            atomic_store(&full_at[kind], time);
        }
    }
}

void codecache_tend(void)
{
    struct code_usage usage;

    for (enum heap_kind kind = 0; kind < HEAP_KINDS; kind++) {
        const uint64_t time = atomic_load(&full_at[kind]) ? atomic_exchange(&full_at[kind], 0) : 0;

        for (size_t i = 0; time && code_heap_usage(i, &usage); i++)
            if (kind_of(&usage) == kind)
                EVENT_WRITE(GROUP, .type = EVENT_CODE_CACHE_FULL, .end = time,
                            VALUES(TEXT(names[kind]), INTEGER(usage.low), INTEGER(usage.high),
                                   INTEGER(usage.reserved_high), INTEGER(usage.blobs), INTEGER(usage.methods),
                                   INTEGER(usage.adapters), INTEGER(usage.reserved_high - usage.low - usage.used),
                                   INTEGER(atomic_load(&full_count[kind])),
                                   INTEGER(code_ranges.high - code_ranges.low)));
    }
}

void codecache_describe(uint64_t now)
{
    static uint64_t rest_until;
    const uint64_t start = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    struct code_usage usage;
    uint64_t spent;

    if (now < rest_until)
        return;
    for (size_t i = 0; code_heap_usage(i, &usage); i++)
        EVENT_WRITE(GROUP, .type = EVENT_CODE_CACHE_STATISTICS, .end = now,
                    VALUES(TEXT(names[kind_of(&usage)]), INTEGER(usage.low), INTEGER(usage.reserved_high),
                           INTEGER(usage.blobs), INTEGER(usage.methods), INTEGER(usage.adapters),
                           INTEGER(usage.reserved_high - usage.low - usage.used),
                           INTEGER(atomic_load(&full_count[kind_of(&usage)]))));
    spent = clock_ns(CLOCK_THREAD_CPUTIME_ID) - start;
    rest_until = spent > SHORT_WALK_NS ? now + spent * REST_FACTOR : 0;
}
