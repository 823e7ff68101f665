/*
 * All that the agent replaces or sets in the JVM. The functions that patch take an entry of this list, and the manual
 * must name each. The allocator's functions, which belong to the whole process, are in agent/sources/native/relays.c.
 * Imports, native methods and handlers stay patched for good, since a call may be under way.
 */
#pragma once

#include <signal.h>

/* clang-format off */
#define PATCHES(IMPORT, NATIVE, FUNCTION, FLAG, HANDLER) \
    /* libjvm's own calls of libc. See imports.h. */ \
    IMPORT(PTHREAD_CREATE, "pthread_create")   /* always: a new thread is sampled from its start */ \
    IMPORT(SIGACTION, "sigaction")             /* always: notices a crash, and hides the guard from the JVM */ \
    IMPORT(DLSYM, "dlsym")                     /* -Xcheck:jni: it looks sigaction up by name */ \
    IMPORT(WRITE, "write")                     /* always: whether a crash report blames memory */ \
    IMPORT(EXIT, "exit")                       /* -XX:+ExitOnOutOfMemoryError: stores the last window */ \
    IMPORT(EXIT_AT_ONCE, "_exit")              /* the same */ \
    IMPORT(FOPEN, "fopen")                     /* events, after JDK 8: the stream behind our own log output */ \
    IMPORT(FOPEN64, "fopen64")                 /* the same */ \
    IMPORT(VSNPRINTF, "vsnprintf")             /* events: lack of memory, compilations, JDK 8's collections */ \
    IMPORT(VSNPRINTF_CHK, "__vsnprintf_chk")   /* the same */ \
    IMPORT(MPROTECT, "mprotect")               /* events, on JDK 8: a safepoint's start and end */ \
    IMPORT(VFPRINTF, "vfprintf")               /* events, on JDK 8: a full code cache */ \
    IMPORT(VFPRINTF_CHK, "__vfprintf_chk")     /* the same */ \
    IMPORT(OPEN, "open")                       /* jfr.events: gives Flight Recorder's chunks a second name */ \
    IMPORT(OPEN64, "open64")                   /* the same */ \
    /* And libjava's. */ \
    IMPORT(READDIR, "readdir", "libjava.so")   /* as PID 1 or a subreaper: ProcessHandle omits our processes */ \
    IMPORT(READDIR64, "readdir64", "libjava.so") /* the same */ \
    IMPORT(FILL_IN_STACK_TRACE, "JVM_FillInStackTrace", "libjava.so") /* exceptions.enabled */ \
    /* Native methods, each with libjvm's function or its descriptor. See natives.h. */ \
    NATIVE(SET_NAME, "setNativeName", "JVM_SetNativeThreadName") /* of Thread, unless attached: follows renames */ \
    NATIVE(PARK, "park", "(ZJ)V")              /* of Unsafe, with lock.enabled: waits for java.util.concurrent */ \
    NATIVE(PROBE_SAMPLE, "sample", "(IJ)V")    /* of the agent's own class, which probed Java methods call */ \
    NATIVE(VIRTUAL_START, "notifyJvmtiStart", "JVM_VirtualThreadStart") /* JDK 21: see threads/virtual_start.c */ \
    /* In JVMTI's table of functions. */ \
    FUNCTION(ADD_CAPABILITIES, "AddCapabilities") /* the same: notices a debugger */ \
    /* What the user chose stays. See flags.h. */ \
    FLAG(DEBUG_NON_SAFEPOINTS, "DebugNonSafepoints") /* always: compiled code knows its line everywhere */ \
    FLAG(DISABLE_INTRINSIC, "DisableIntrinsic") /* JDK 21: compiled code calls notifyJvmtiStart too */ \
    /* The guard, in agent/base, sets the first two. They and the last two pass on what is not the agent's. */ \
    HANDLER(SIGSEGV)                           /* always: ahead of the JVM's, for the agent's guarded reads */ \
    HANDLER(SIGBUS)                            /* the same */ \
    HANDLER(SIGURG)                            /* if it has no handler: timers and perf events */ \
    HANDLER(SIGWINCH)                          /* instead, if a library has SIGURG */ \
    HANDLER(SIGPROF)                           /* cpu.engine=itimer */ \
    HANDLER(SIGTRAP)                           /* probes of events that the kernel defers */
/* clang-format on */

#define PATCH_ID(id, ...) PATCH_##id,
#define PATCH_SIGNAL_ID(signal) PATCH_##signal,
enum patch {
    PATCHES(PATCH_ID, PATCH_ID, PATCH_ID, PATCH_ID, PATCH_SIGNAL_ID) PATCH_COUNT
};

extern const struct patch_entry {
    const char *name;
    const char *detail; /* or NULL; see the list */
    int signal;
} patches[PATCH_COUNT];

/* As sigaction(), for a handler of the list. Return: 0 or a negative errno. */
int patch_handler(enum patch patch, const struct sigaction *action);
