#include "agent/sources/probe/java/hook.h"

#include <stdlib.h>

#include "agent/base/mix.h"
#include "agent/base/pages.h"
#include "agent/jvm/boot_class.h"
#include "agent/jvm/capabilities.h"
#include "agent/jvm/jvmti.h"
#include "agent/jvm/natives.h"
#include "agent/sample/sample.h"
#include "agent/sources/probe/java/classes.h"
#include "agent/walk/walk.h"
#include "base/clock.h"

#define OFF (-1)

static struct hook_dice *dice;
static struct probe *_Atomic connected[HOOK_SLOTS];

static jclass hook_class;
static jclass class_class;
static jmethodID for_name;
static jstring dotted_name;

static int64_t limit_for(uint64_t period)
{
    return (int64_t)(INT64_MAX / period);
}

/* Each call had a chance of limit / 2^63, whatever the limit is by now. */
static uint64_t weight_of(int64_t limit)
{
    return limit > 0 ? ((uint64_t)INT64_MAX + (uint64_t)limit / 2) / (uint64_t)limit : 1;
}

uint64_t hook_pace(unsigned slot, const struct probe *probe, uint64_t now)
{
    const uint64_t period = probe_period(probe, now);
    int64_t limit = atomic_load_explicit(&dice->limits[slot], memory_order_relaxed);

    /* Every call reads this line, so it is written only for a change. */
    if (limit != OFF && limit != limit_for(period))
        (void)atomic_compare_exchange_strong(&dice->limits[slot], &limit, limit_for(period));
    return period;
}

void hook_connect(unsigned slot, struct probe *probe)
{
    atomic_store(&connected[slot], probe);
    atomic_store(&dice->limits[slot], probe ? limit_for(probe_period(probe, ring_now())) : OFF);
}

/* It makes no call into the JVM, so it is safe wherever Java code may run, even while a virtual thread is mounting. */
static void JNICALL sample(JNIEnv *jni, jclass class, jint slot, jlong limit)
{
    const uint64_t now = ring_now();
    struct thread *thread = thread_current();
    struct scratch *scratch;
    struct probe *probe;

    (void)jni, (void)class;
    if ((uint32_t)slot >= HOOK_SLOTS)
        return;
    scratch = scratch_claim();
    /* Read with the scratch held, so that whoever disconnects the probe can wait for us. */
    probe = atomic_load(&connected[slot]);
    if (scratch && probe) {
        (void)walk_java_frames(scratch, thread ? atomic_load(&thread->java_thread) : 0);
        /* The native method is the leaf. Its caller is the entry, which may be inlined into the probed method. */
        for (int i = 0; i < 2 && scratch_leaf(scratch) && scratch->depth > 1; i++)
            scratch_drop_leaf(scratch);
        probe_write(probe, scratch, thread, now, weight_of(limit));
        (void)hook_pace((unsigned)slot, probe, now);
    }
    if (scratch)
        scratch_release(scratch);
    else if (probe)
        probe_write_mark(probe, NULL, weight_of(limit), RING_MARK_LOST);
    sample_charge(now);
}

static bool prepare_dice(void)
{
    const uint64_t seed = ring_now();

    dice = pages_reserve(sizeof(*dice));
    for (size_t slot = 0; dice && slot < HOOK_SLOTS; slot++) {
        dice->limits[slot] = OFF;
        /* Or threads that each make a few calls would all roll the same. */
        for (size_t stripe = 0; stripe < HOOK_STRIPES; stripe++)
            dice->stripes[stripe][slot] = random_below(UINT64_MAX, seed + stripe * HOOK_SLOTS + slot);
    }
    return dice != NULL;
}

static bool find_for_name(JNIEnv *jni)
{
    jclass class = (*jni)->FindClass(jni, "java/lang/Class");
    jstring name = class ? (*jni)->NewStringUTF(jni, HOOK_DOTTED_CLASS) : NULL;

    for_name = name ? (*jni)->GetStaticMethodID(jni, class, "forName",
                                                "(Ljava/lang/String;ZLjava/lang/ClassLoader;)Ljava/lang/Class;")
                    : NULL;
    if (jni_failed(jni))
        return false;
    class_class = (*jni)->NewGlobalRef(jni, class);
    dotted_name = (*jni)->NewGlobalRef(jni, name);
    return class_class && dotted_name;
}

/* Rolls are spread evenly only within a stripe, so many short virtual threads must share their carrier's. */
static const char *current_thread_method(JNIEnv *jni)
{
    static const char carrier[] = "currentCarrierThread";
    jclass thread = jvm_has(JVM_VIRTUAL_THREADS) ? (*jni)->FindClass(jni, "java/lang/Thread") : NULL;
    jmethodID method = thread ? (*jni)->GetStaticMethodID(jni, thread, carrier, "()Ljava/lang/Thread;") : NULL;

    return !jni_failed(jni) && method ? carrier : "currentThread";
}

static jclass define_class(JNIEnv *jni)
{
    const struct hook_plan plan = {jvm_unsafe_class(), current_thread_method(jni), classes_thread_id_offset(), dice};
    struct writer out = {.start = malloc(HOOK_CLASS_MOST_SIZE), .capacity = HOOK_CLASS_MOST_SIZE};
    jclass class = NULL;

    if (!out.start)
        return NULL;
    hook_class_write(&plan, &out);
    if (!out.failed)
        class = boot_class_define(jni, HOOK_CLASS, (const jbyte *)out.start, (jsize)out.size);
    free(out.start);
    return jni_failed(jni) ? NULL : (*jni)->NewGlobalRef(jni, class);
}

bool hook_define(JNIEnv *jni)
{
    static bool ready;

    if (!hook_class && (dice || prepare_dice()) && find_for_name(jni))
        hook_class = define_class(jni);
    if (hook_class && !ready) {
        /* Asking for a method initializes the class, which must not be left to the first probed call. */
        (void)(*jni)->GetStaticMethodID(jni, hook_class, HOOK_SAMPLE, HOOK_SAMPLE_DESCRIPTOR);
        ready = !jni_failed(jni) && natives_bind(jni, hook_class, PATCH_PROBE_SAMPLE, (void *)sample);
    }
    return ready;
}

/* The JVM remembers the answer, so the probed method will not have to run the loader either. */
bool hook_is_seen_by(JNIEnv *jni, jobject loader)
{
    jobject found;
    bool seen;

    if (!loader)
        return true;
    found = (*jni)->CallStaticObjectMethod(jni, class_class, for_name, dotted_name, JNI_FALSE, loader);
    seen = !jni_failed(jni) && (*jni)->IsSameObject(jni, found, hook_class);
    (*jni)->DeleteLocalRef(jni, found);
    return seen;
}
