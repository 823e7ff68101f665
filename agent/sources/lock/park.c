#include <stdatomic.h>

#include "agent/base/guard/guard.h"
#include "agent/base/own_code.h"
#include "agent/jvm/capabilities.h"
#include "agent/jvm/heap/lock.h"
#include "agent/jvm/jvmti.h"
#include "agent/jvm/natives.h"
#include "agent/sources/lock/lock.h"
#include "base/clock.h"
#include "schema/locks.h"

enum {
    KNOWN_CLASSES = 16,
};

typedef void JNICALL park_function(JNIEnv *, jobject, jboolean, jlong);

static jvmtiEnv *jvmti;
static jfieldID blocker_field;
static _Atomic(void *) real_park;

/* The classes that threads have parked for, since comparing is much cheaper than asking for a name. */
static struct {
    _Atomic(jweak) class; /* set last */
    bool is_lock;
} known[KNOWN_CLASSES];
static _Atomic uint32_t known_count;

static bool learn(JNIEnv *jni, jclass class)
{
    uint32_t count = atomic_load(&known_count);
    char *signature;

    if ((*jvmti)->GetClassSignature(jvmti, class, &signature, NULL) != JVMTI_ERROR_NONE)
        return false;

    const bool is_lock = signature[0] == 'L' && ring_class_is_lock(signature + 1);

    (*jvmti)->Deallocate(jvmti, (unsigned char *)signature);
    /* Not while the entry before is unfinished: threads that park together would fill the table with one class. */
    if (count < KNOWN_CLASSES && (!count || atomic_load(&known[count - 1].class)) &&
        atomic_compare_exchange_strong(&known_count, &count, count + 1)) {
        known[count].is_lock = is_lock;
        atomic_store(&known[count].class, (*jni)->NewWeakGlobalRef(jni, class));
        (void)jni_failed(jni);
    }
    return is_lock;
}

static bool is_lock(JNIEnv *jni, jobject blocker)
{
    jclass class = (*jni)->GetObjectClass(jni, blocker);

    for (uint32_t i = 0; i < KNOWN_CLASSES; i++) {
        jweak candidate = atomic_load(&known[i].class);

        if (!candidate)
            break;
        if ((*jni)->IsSameObject(jni, class, candidate))
            return known[i].is_lock;
    }
    return learn(jni, class);
}

static jobject own_blocker(JNIEnv *jni)
{
    jthread thread;

    if ((*jvmti)->GetCurrentThread(jvmti, &thread) != JVMTI_ERROR_NONE || !thread)
        return NULL;
    return (*jni)->GetObjectField(jni, thread, blocker_field);
}

/* Most parks are a pool's waits for work, and asking the JVM about one takes four calls into it. */
static bool awaits_lock(JNIEnv *jni, const struct thread *thread)
{
    const uintptr_t java_thread = thread ? atomic_load_explicit(&thread->java_thread, memory_order_relaxed) : 0;
    bool answer;

    if (java_thread && locks_are_understood() && guard_was_ready() && lock_own_park(java_thread, &answer))
        return answer;

    jobject blocker = own_blocker(jni);

    return blocker && is_lock(jni, blocker);
}

/* Only the thread itself writes. The wall profile reads, to learn without a system call that it has stayed. */
static void count_passage(struct thread *thread)
{
    if (thread)
        atomic_store_explicit(&thread->parks, atomic_load_explicit(&thread->parks, memory_order_relaxed) + 1,
                              memory_order_relaxed);
}

struct parking {
    struct thread *thread;
    uint64_t start; /* 0 unless it is a wait for a lock */
};

/* These two are not inlined into the relay, where they would count as the application's work. */
static __attribute__((noinline)) struct parking before_park(JNIEnv *jni)
{
    /* A thread that was there before the agent would otherwise be searched for at each park. */
    struct thread *thread = thread_enter(false);
    const bool timed = waits_since() && awaits_lock(jni, thread);

    count_passage(thread);
    return (struct parking){thread, timed ? ring_now() : 0};
}

static __attribute__((noinline)) void after_park(JNIEnv *jni, struct parking parking)
{
    struct sample sample;

    count_passage(parking.thread);
    if (parking.start && wait_is_picked(parking.start, &sample)) {
        sample.kind = RING_SAMPLE_PARK;
        /* The caller has yet to clear the blocker. */
        wait_record(jvmti, jni, (*jni)->ExceptionCheck(jni) ? NULL : own_blocker(jni), &sample);
    }
}

static RELAY void JNICALL park(JNIEnv *jni, jobject unsafe, jboolean absolute, jlong time)
{
    const struct parking parking = before_park(jni);

    ((park_function *)atomic_load(&real_park))(jni, unsafe, absolute, time);
    after_park(jni, parking);
}

bool parks_watch(JNIEnv *jni)
{
    jclass thread = (*jni)->FindClass(jni, "java/lang/Thread");

    if (jni_failed(jni))
        return false;
    blocker_field = (*jni)->GetFieldID(jni, thread, "parkBlocker", "Ljava/lang/Object;");
    if (jni_failed(jni))
        return false;

    jclass unsafe = (*jni)->FindClass(jni, jvm_unsafe_class());

    if (jni_failed(jni))
        return false;
    jvmti = jvmti_open(NULL, NULL);
    return jvmti && natives_wrap(jni, unsafe, PATCH_PARK, (void *)park, &real_park);
}
