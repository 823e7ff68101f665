/* What this JVM has, by name. Found out once at load; nothing else in the agent compares a JDK's version. */
#pragma once

#include <stddef.h>

#include "agent/jvm/layout.h"

enum capability {
    JVM_UNIFIED_LOG,        /* else safepoints and collections must be overheard */
    JVM_MODULES,            /* the JDK's internal classes and libraries have the names that came with them */
    JVM_MIRROR_IN_FRAME,    /* an interpreted frame has a slot for its class's mirror */
    JVM_X87_INTRINSICS,     /* compiled code pushes operands around pow, exp and log */
    JVM_WIDE_INTRINSIC_ID,  /* Method::_intrinsic_id has two bytes */
    JVM_SILENT_SERIAL_GC,   /* it falls back on Serial without setting that flag */
    JVM_HOOKS_SHARED_CLASS, /* no class is loaded past ClassFileLoadHook */
    JVM_HEAP_SAMPLER,
    JVM_SAMPLER_SURPLUS,    /* the heap sampler's error has a known place; see agent/sources/alloc/weight.c */
    JVM_EXACT_HEAP_SAMPLER, /* it has no error */
    JVM_ONE_ARRAY_CHECK,    /* only klass.cpp refuses too long an array */
    JVM_OBJECT_HANDLES,     /* a thread and a monitor lead to their objects through a handle */
    JVM_LATE_STUB_EVENTS,   /* DynamicCodeGenerated may be turned on while stubs are being made */
    JVM_OOP_MAP_IN_FRAME,   /* of a C++ `frame` object */
    JVM_SENDER_SP_IN_X19,   /* on arm64; it was in x13 */
    JVM_EXCESS_ONE_STREAMS, /* every byte of a compressed integer is one higher */
    JVM_VIRTUAL_THREADS,
    JVM_PREEMPTS_AT_MONITORS, /* it unmounts a virtual thread that has to wait for one */
    JVM_GENERATIONAL_ZGC,     /* if ZGC is in use */
    JVM_EAGER_THREAD_STATE,   /* JVMTI makes one as each virtual thread starts, though it can also do so on demand */
    JVM_CAPABILITIES,
};

enum {
    HEAP_SAMPLER_FIRST_JDK = 11,
};

/* Context: any. */
static inline bool jvm_has(enum capability capability)
{
    return hotspot.capabilities >> capability & 1;
}

/* Call after structs_open(). `version` is 8, 11, 17, ... */
void capabilities_learn(uint32_t version);

/* Where JVM_GetManagement() has the function that runs a diagnostic command. */
struct command_slot {
    int32_t table_version; /* 0 if it is not known for this release */
    size_t index;
};

struct command_slot capabilities_command_slot(void);

static inline const char *jvm_unsafe_class(void)
{
    return jvm_has(JVM_MODULES) ? "jdk/internal/misc/Unsafe" : "sun/misc/Unsafe";
}
