#include "agent/jvm/heap/virtual_thread.h"

#include "agent/base/guard/guard.h"
#include "agent/jvm/added_fields.h"
#include "agent/jvm/heap/heap.h"
#include "agent/jvm/layout.h"
#include "agent/jvm/reflection.h"
#include "agent/jvm/structs.h"

enum {
    /* A frame's return address and frame pointer lie below its sp. */
    LINK_WORDS = 2,
    MOST_LOCKED = 8,
};

static struct {
    uint32_t carrier, mounted, owner_id; /* in a JavaThread; the last is new in JDK 24 */
    uint32_t continuation, id;           /* in a Thread */
    uint32_t tail, target;               /* in a Continuation */
    uint32_t parent, size, sp, bottom, argument_size, stack;
    uintptr_t chunk_class, virtual_class;
} layout;

static bool learn_objects(const struct reflection *with)
{
    jclass thread = reflection_class(with, "java/lang/Thread");
    jclass continuation = reflection_class(with, "jdk/internal/vm/Continuation");
    jclass chunk = reflection_class(with, "jdk/internal/vm/StackChunk");

    return reflection_field(with, thread, "cont", &layout.continuation) &&
           reflection_field(with, thread, "tid", &layout.id) &&
           reflection_field(with, continuation, "tail", &layout.tail) &&
           reflection_field(with, continuation, "target", &layout.target) &&
           reflection_field(with, chunk, "parent", &layout.parent) &&
           reflection_field(with, chunk, "size", &layout.size) && reflection_field(with, chunk, "sp", &layout.sp) &&
           (reflection_field(with, chunk, "bottom", &layout.bottom) ||
            reflection_field(with, chunk, "argsize", &layout.argument_size)) &&
           reflection_klass(with, chunk, &layout.chunk_class) &&
           reflection_klass(with, reflection_class(with, "java/lang/VirtualThread"), &layout.virtual_class);
}

bool virtual_thread_start(JNIEnv *jni)
{
    const int32_t instance_size = structs_offset("Klass::_layout_helper");
    struct reflection with;
    bool learnt;

    layout.carrier = (uint32_t)structs_offset("JavaThread::_threadObj");
    layout.mounted = (uint32_t)structs_offset("JavaThread::_vthread");
    layout.owner_id = (uint32_t)structs_offset("JavaThread::_monitor_owner_id");
    if (instance_size < 0 || layout.carrier == HOTSPOT_ABSENT || layout.mounted == HOTSPOT_ABSENT || !heap_start())
        return false;
    if (!reflection_open(&with, jni))
        return false;
    learnt = learn_objects(&with);
    reflection_close(&with);
    if (learnt)
        layout.stack = guard_u32(layout.chunk_class + (uintptr_t)instance_size) & ~(uint32_t)(WORD - 1);
    return virtual_threads_are_readable();
}

bool virtual_threads_are_readable(void)
{
    return layout.stack > layout.sp;
}

uintptr_t virtual_thread_class(void)
{
    return layout.virtual_class;
}

/* From the carrier, since the JVM's note of the mounted thread names the carrier itself at times. */
static uintptr_t mounted_continuation(uintptr_t java_thread)
{
    return heap_field(heap_handle(java_thread + layout.carrier), layout.continuation);
}

uintptr_t virtual_thread_mounted(uintptr_t java_thread)
{
    uintptr_t thread = heap_handle(java_thread + layout.mounted);

    if (heap_class(thread) == layout.virtual_class)
        return thread;
    /* A continuation's target is a small Runnable that holds the thread, then its task. */
    thread = heap_field(heap_field(mounted_continuation(java_thread), layout.target), heap_first_reference());
    return heap_class(thread) == layout.virtual_class ? thread : 0;
}

uint64_t virtual_thread_id(uintptr_t java_thread)
{
    uint32_t collections;
    uint64_t id;

    if (layout.owner_id != HOTSPOT_ABSENT) {
        id = guard_word(java_thread + layout.owner_id);
    } else {
        const uintptr_t thread = heap_begin(&collections) ? virtual_thread_mounted(java_thread) : 0;

        id = thread ? guard_word(thread + layout.id) : 0;
        if (id && (virtual_thread_mounted(java_thread) != thread || !heap_unmoved(collections)))
            id = 0;
    }
    return id ? id : VIRTUAL_THREAD_UNKNOWN;
}

uintptr_t chunk_first(uintptr_t java_thread)
{
    return heap_field(mounted_continuation(java_thread), layout.tail);
}

uintptr_t chunk_parent(uintptr_t object)
{
    return heap_field(object, layout.parent);
}

bool chunk_read(uintptr_t object, struct chunk *chunk)
{
    if (heap_class(object) != layout.chunk_class)
        return false;

    const uint32_t size = guard_u32(object + layout.size);
    const uint32_t sp = guard_u32(object + layout.sp);
    /* Early updates of JDK 21 keep the size of the outermost frame's arguments instead. */
    const uint32_t bottom =
        layout.bottom ? guard_u32(object + layout.bottom) : size - guard_u32(object + layout.argument_size);
    const uintptr_t stack = object + layout.stack;

    *chunk = (struct chunk){stack + (sp < bottom ? sp : bottom) * WORD, stack + bottom * WORD};
    return sp >= LINK_WORDS && sp <= size && bottom <= size && size <= INT32_MAX;
}

/* They lie below the frames, a word for each: plain addresses at first, and like fields once a collector has been. */
bool chunk_has_locked(uintptr_t chunk, uintptr_t object)
{
    static uint32_t offset = UINT32_MAX;

    if (offset == UINT32_MAX)
        offset = added_field(layout.chunk_class, "lockStackSize");

    const uint32_t count = offset && object && heap_class(chunk) == layout.chunk_class ? guard_u8(chunk + offset) : 0;

    for (uint32_t i = 0, at = layout.stack; i < count && i < MOST_LOCKED; i++, at += WORD)
        if (guard_word(chunk + at) == object || heap_field(chunk, at) == object)
            return true;
    return false;
}
