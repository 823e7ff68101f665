/* What the resident set consists of, and how much of it no part explains. */
#include <sys/mman.h>
#include <unistd.h>

#include "agent/jvm/code.h"
#include "agent/jvm/counters.h"
#include "agent/sample/sample.h"
#include "agent/sources/events/groups.h"
#include "base/machine.h"

#define PERIOD_NS (5 * NS_PER_S)

enum {
    STRETCHES = 128,
    PAGES_ASKED = 128,
};

/* A large range is judged by the start of each stretch, since the kernel holds a lock on the mappings as it looks. */
static int64_t resident_in(uintptr_t start, uint64_t size)
{
    const uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE), pages = size / page;
    const uint64_t stretch = pages / STRETCHES > PAGES_ASKED ? pages / STRETCHES : PAGES_ASKED;
    uint64_t total = 0;

    for (uint64_t first = 0; first < pages; first += stretch) {
        const uint64_t length = pages - first < stretch ? pages - first : stretch;
        const uint64_t asked = length < PAGES_ASKED ? length : PAGES_ASKED;
        unsigned char states[PAGES_ASKED];
        uint64_t present = 0;

        if (mincore((void *)((start & -page) + first * page), asked * page, states) != 0)
            continue;
        for (uint64_t i = 0; i < asked; i++)
            present += states[i] & 1;
        total += (length > PAGES_ASKED ? present * length / PAGES_ASKED : present) * page;
    }
    return (int64_t)total;
}

void resident_sample(uint64_t now)
{
    static uint64_t next;

    /* The JVM's first moment would say nothing, and must stay quick. */
    if (!next)
        next = now + NS_PER_S / 2;
    if (now < next)
        return;
    next = now + PERIOD_NS;

    uintptr_t heap_start;
    const uint64_t heap_size = gc_heap_range(&heap_start);
    const struct machine_memory memory = machine_memory();
    const int64_t heap = resident_in(heap_start, heap_size);
    const int64_t code = resident_in(code_ranges.low, code_ranges.high - code_ranges.low);
    const int64_t metaspace = jvm_counter_or("sun.gc.metaspace.capacity", 0), native = (int64_t)sample_native_bytes;

    if (memory.resident)
        EVENT_WRITE(CONF_EVENTS_PROCESS, .type = EVENT_RESIDENT_MEMORY, .end = now,
                    VALUES(INTEGER(memory.resident), INTEGER(memory.resident - memory.anonymous), INTEGER(heap),
                           INTEGER(code), INTEGER(metaspace), INTEGER(native),
                           INTEGER((int64_t)memory.anonymous - heap - code - metaspace - native),
                           INTEGER(threads_java_count())));
}
