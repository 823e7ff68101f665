#include "agent/heap/virtual_thread.h"

#include "agent/guard/guard.h"
#include "agent/heap/heap.h"
#include "agent/hotspot/jvmti.h"
#include "agent/hotspot/layout.h"
#include "agent/hotspot/structs.h"

enum {
    /* A frame's return address and frame pointer lie below its sp. */
    LINK_WORDS = 2,
    LOCAL_REFERENCES = 32,
};

static struct {
    uint32_t carrier, mounted, owner_id; /* in a JavaThread; the last is new in JDK 24 */
    uint32_t continuation, id;           /* in a Thread */
    uint32_t tail, target;               /* in a Continuation */
    uint32_t parent, size, sp, bottom, argument_size, stack;
    uintptr_t chunk_class, virtual_class;
} layout;

struct reflection {
    JNIEnv *jni;
    jobject unsafe;
    jmethodID field_offset, get_long;
    jclass (*find_class)(JNIEnv *, const char *); /* unlike FindClass, it runs no initialiser */
    uintptr_t klass_offset;
};

static bool open_reflection(struct reflection *with, JNIEnv *jni)
{
    jclass class = (*jni)->FindClass(jni, "jdk/internal/misc/Unsafe");
    jfieldID instance;

    with->jni = jni;
    with->find_class = (jclass(*)(JNIEnv *, const char *))structs_symbol("JVM_FindClassFromBootLoader");
    with->klass_offset = structs_address("java_lang_Class::_klass_offset");
    if (jni_failed(jni))
        return false;
    instance = (*jni)->GetStaticFieldID(jni, class, "theUnsafe", "Ljdk/internal/misc/Unsafe;");
    if (jni_failed(jni))
        return false;
    with->unsafe = (*jni)->GetStaticObjectField(jni, class, instance);
    with->field_offset = (*jni)->GetMethodID(jni, class, "objectFieldOffset", "(Ljava/lang/Class;Ljava/lang/String;)J");
    if (jni_failed(jni))
        return false;
    with->get_long = (*jni)->GetMethodID(jni, class, "getLong", "(Ljava/lang/Object;J)J");
    return !jni_failed(jni) && with->unsafe && with->find_class && with->klass_offset;
}

static jclass class_named(const struct reflection *with, const char *name)
{
    jclass class = with->find_class(with->jni, name);

    return jni_failed(with->jni) ? NULL : class;
}

static bool learn_field(const struct reflection *with, jclass class, const char *name, uint32_t *offset)
{
    JNIEnv *jni = with->jni;
    jstring text = (*jni)->NewStringUTF(jni, name);
    jlong found;

    if (jni_failed(jni) || !class)
        return false;
    found = (*jni)->CallLongMethod(jni, with->unsafe, with->field_offset, class, text);
    if (jni_failed(jni))
        return false;
    *offset = (uint32_t)found;
    return true;
}

static bool learn_class(const struct reflection *with, jclass class, uintptr_t *klass)
{
    JNIEnv *jni = with->jni;

    if (!class)
        return false;
    *klass = (uintptr_t)(*jni)->CallLongMethod(jni, with->unsafe, with->get_long, class,
                                               (jlong)guard_i32(with->klass_offset));
    return !jni_failed(jni) && *klass;
}

static bool learn_objects(const struct reflection *with)
{
    jclass thread = class_named(with, "java/lang/Thread");
    jclass continuation = class_named(with, "jdk/internal/vm/Continuation");
    jclass chunk = class_named(with, "jdk/internal/vm/StackChunk");

    return learn_field(with, thread, "cont", &layout.continuation) && learn_field(with, thread, "tid", &layout.id) &&
           learn_field(with, continuation, "tail", &layout.tail) &&
           learn_field(with, continuation, "target", &layout.target) &&
           learn_field(with, chunk, "parent", &layout.parent) && learn_field(with, chunk, "size", &layout.size) &&
           learn_field(with, chunk, "sp", &layout.sp) &&
           (learn_field(with, chunk, "bottom", &layout.bottom) ||
            learn_field(with, chunk, "argsize", &layout.argument_size)) &&
           learn_class(with, chunk, &layout.chunk_class) &&
           learn_class(with, class_named(with, "java/lang/VirtualThread"), &layout.virtual_class);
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
    if ((*jni)->PushLocalFrame(jni, LOCAL_REFERENCES) != JNI_OK) {
        (void)jni_failed(jni);
        return false;
    }
    learnt = open_reflection(&with, jni) && learn_objects(&with);
    (void)(*jni)->PopLocalFrame(jni, NULL);
    if (learnt)
        layout.stack = guard_u32(layout.chunk_class + (uintptr_t)instance_size) & ~(uint32_t)(WORD - 1);
    return learnt && layout.stack > layout.sp;
}

/* From the carrier, since the JVM's note of the mounted thread names the carrier itself at times. */
static uintptr_t mounted_continuation(uintptr_t java_thread)
{
    return heap_field(heap_handle(java_thread + layout.carrier), layout.continuation);
}

static uintptr_t mounted_thread(uintptr_t java_thread)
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
        const uintptr_t thread = heap_begin(&collections) ? mounted_thread(java_thread) : 0;

        id = thread ? guard_word(thread + layout.id) : 0;
        if (id && (mounted_thread(java_thread) != thread || !heap_unmoved(collections)))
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
