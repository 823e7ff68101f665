#include <stdatomic.h>

#include "agent/base/own_code.h"
#include "agent/jvm/capabilities.h"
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

/* Not inlined into the relay, where it would count as the application's work. */
static __attribute__((noinline)) jobject awaited_lock(JNIEnv *jni)
{
    jthread thread;

    if (!waits_since() || (*jvmti)->GetCurrentThread(jvmti, &thread) != JVMTI_ERROR_NONE || !thread)
        return NULL;

    jobject blocker = (*jni)->GetObjectField(jni, thread, blocker_field);

    return blocker && is_lock(jni, blocker) ? blocker : NULL;
}

/* What can be found out beforehand is, while the thread has nothing better to do. */
static RELAY void JNICALL park(JNIEnv *jni, jobject unsafe, jboolean absolute, jlong time)
{
    jobject lock = awaited_lock(jni);
    const uint64_t start = lock ? ring_now() : 0;

    ((park_function *)atomic_load(&real_park))(jni, unsafe, absolute, time);
    if (lock)
        wait_ended(jvmti, jni, RING_SAMPLE_PARK, lock, start, (struct ring_awaited){0});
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
