/*
 * An OutOfMemoryError that the JVM has made in advance, and throws with no constructor. JVMTI's event for it would
 * print an error on the program's stdout, and comes too late for -XX:+ExitOnOutOfMemoryError.
 */
#include <string.h>

#include "agent/jvm/capabilities.h"
#include "agent/jvm/heap/heap.h"
#include "agent/jvm/method.h"
#include "agent/sources/events/groups.h"
#include "base/clock.h"

#define GROUP CONF_EVENTS_GC

enum {
    MOST_A_SECOND = 100,
};

static _Atomic bool knows_classes;

void memory_start(void)
{
    atomic_store(&knows_classes, heap_start());
}

/* A request for too long an array fails at once, so a loop can make millions. Those left out go with the next. */
static void write_error(const char *kind, uint64_t now)
{
    static _Atomic uint64_t second, written, unwritten;

    unwritten++;
    if (atomic_exchange(&second, now / NS_PER_S) != now / NS_PER_S)
        written = 0;
    if (written++ >= MOST_A_SECOND || !guard_ready() || !event_admit_rare(GROUP, 0))
        return;

    const uint64_t count = atomic_exchange(&unwritten, 0);

    EVENT_WRITE(GROUP, .type = EVENT_OUT_OF_MEMORY, .end = now, .thread = thread_current(), .with_stack = true,
                VALUES(TEXT(kind), INTEGER(count ? count : 1)));
}

/* instanceKlass.cpp also throws again whatever error ended a class's initialiser. */
static bool may_refuse_array(const char *file, bool was_just_thrown)
{
    if (strcmp(file, "instanceKlass.cpp") == 0)
        return !jvm_has(JVM_ONE_ARRAY_CHECK) && !was_just_thrown;
    return strcasestr(file, "klass.cpp") != NULL;
}

void memory_note_thrown(uintptr_t exception, const char *source_file, uint64_t now)
{
    static _Atomic uintptr_t last_lack;
    const char *name = basename(source_file);
    const bool of_heap = strcmp(name, "memAllocator.cpp") == 0 || strcmp(name, "collectedHeap.inline.hpp") == 0;

    /* The first three throw nothing else. The thread is in the JVM, so no pause moves the exception. */
    if (of_heap || strcmp(name, "metaspace.cpp") == 0) {
        last_lack = exception;
        write_error(of_heap ? MEMORY_HEAP : MEMORY_METASPACE, now);
    } else if (may_refuse_array(name, exception == last_lack) && knows_classes && guard_ready() &&
               symbol_is(class_name(heap_class(exception)), "java/lang/OutOfMemoryError")) {
        write_error(MEMORY_ARRAY_SIZE, now);
    }
}

void memory_note_fatal(const char *message, uint64_t now)
{
    if (strstr(message, "Metaspace") || strstr(message, "class space"))
        write_error(MEMORY_METASPACE, now);
    else if (strstr(message, "array size"))
        write_error(MEMORY_ARRAY_SIZE, now);
    else
        write_error(strstr(message, "heap") || strstr(message, "GC overhead") ? MEMORY_HEAP : MEMORY_OTHER, now);
}
