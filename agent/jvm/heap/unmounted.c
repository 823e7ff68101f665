#include "agent/jvm/heap/unmounted.h"

#include <stdatomic.h>

#include "agent/base/guard/guard.h"
#include "agent/jvm/heap/heap.h"
#include "agent/jvm/heap/virtual_thread.h"
#include "agent/jvm/jvmti.h"

enum {
    STATE_VALUES = 128,
};

/* The constants of VirtualThread. Their values differ by release, and none has them all. */
static const struct {
    const char *name;
    enum unmounted_state state;
} constants[] = {
    {"STARTED", UNMOUNTED_NEW},         {"RUNNABLE", UNMOUNTED_READY},  {"UNPARKED", UNMOUNTED_READY},
    {"YIELDED", UNMOUNTED_READY},       {"PARKED", UNMOUNTED_PARKED},   {"TIMED_PARKED", UNMOUNTED_PARKED},
    {"UNBLOCKED", UNMOUNTED_UNBLOCKED}, {"BLOCKED", UNMOUNTED_BLOCKED}, {"WAIT", UNMOUNTED_WAITING},
    {"TIMED_WAIT", UNMOUNTED_WAITING},
};

static struct {
    uint32_t id, blocker, state, continuation, tail;
    uint32_t suspended; /* a bit in the state, while another thread reads the stack */
    uint8_t states[STATE_VALUES];
} layout;

bool virtual_threads_are_used(void)
{
    return virtual_threads_are_readable() && class_is_initialised(virtual_thread_class());
}

/* Return: 0, which is NEW, if there is none. */
static uint32_t constant(JNIEnv *jni, jclass class, const char *name)
{
    jfieldID field = (*jni)->GetStaticFieldID(jni, class, name, "I");

    return jni_failed(jni) ? 0 : (uint32_t)(*jni)->GetStaticIntField(jni, class, field);
}

bool unmounted_learn(const struct reflection *with)
{
    jclass thread = reflection_class(with, "java/lang/Thread");
    jclass virtual = reflection_class(with, "java/lang/VirtualThread");

    if (!reflection_field(with, thread, "tid", &layout.id) ||
        !reflection_field(with, thread, "parkBlocker", &layout.blocker) ||
        !reflection_field(with, virtual, "state", &layout.state) ||
        !reflection_field(with, virtual, "cont", &layout.continuation) ||
        !reflection_field(with, reflection_class(with, "jdk/internal/vm/Continuation"), "tail", &layout.tail))
        return false;
    for (size_t i = 0; i < sizeof(constants) / sizeof(*constants); i++) {
        const uint32_t value = constant(with->jni, virtual, constants[i].name);

        if (value && value < STATE_VALUES)
            layout.states[value] = (uint8_t)constants[i].state;
    }
    layout.suspended = constant(with->jni, virtual, "SUSPENDED");
    return constant(with->jni, virtual, "PARKED") != 0;
}

bool unmounted_read(uintptr_t object, struct unmounted *thread)
{
    if (heap_class(object) != virtual_thread_class())
        return false;

    /* The state says that the frames are frozen, so no other read may pass it either way. */
    atomic_thread_fence(memory_order_acquire);

    const uint32_t state = guard_u32(object + layout.state) & ~layout.suspended;

    atomic_thread_fence(memory_order_acquire);
    *thread = (struct unmounted){
        .id = guard_word(object + layout.id),
        .state = state < STATE_VALUES ? layout.states[state] : UNMOUNTED_NOT,
        .chunk = heap_field(heap_field(object, layout.continuation), layout.tail),
        .blocker_class = heap_class(heap_field(object, layout.blocker)),
    };
    return true;
}
