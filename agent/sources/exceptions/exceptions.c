/*
 * Exceptions, counted where Throwable's constructor has the JVM fill in their stack. JVMTI's event for them needs a
 * capability that slows compiled code.
 */
#include "agent/base/own_code.h"
#include "agent/jvm/imports.h"
#include "agent/jvm/jni_job.h"
#include "agent/jvm/jvmti.h"
#include "agent/sample/callback.h"
#include "agent/sample/obstacles.h"
#include "agent/sample/source.h"
#include "agent/sample/throttle.h"
#include "base/clock.h"

typedef void JNICALL fill_function(JNIEnv *, jobject);

static _Atomic bool is_on;
static void *real_fill;
static jvmtiEnv *jvmti;
static jclass out_of_memory;

/* Each OutOfMemoryError becomes an event, so it must not compete with a flood of others. */
static struct throttle usual = {.unit = 1}, for_memory = {.unit = 1};

static __attribute__((noinline)) void count(JNIEnv *jni, jobject throwable)
{
    const uint64_t now = ring_now();
    struct throttle *throttle = (*jni)->IsInstanceOf(jni, throwable, out_of_memory) ? &for_memory : &usual;
    struct sample sample = {
        .kind = RING_SAMPLE_EXCEPTIONS,
        .time = now,
        .weight = throttle_pick(throttle, 1, throttle_pace(throttle, now), now),
    };

    if (!sample.weight) {
        ring_count(ring_file, RING_COUNTER_LEFT_OUT_EXCEPTIONS, 1);
        return;
    }

    struct thread *thread = thread_current();
    struct scratch *scratch = callback_capture(jvmti, thread, (*jni)->GetObjectClass(jni, throwable), &sample);

    if (scratch) {
        sample_write(scratch, thread, &sample);
        scratch_release(scratch);
    } else {
        sample_lose(sample.kind, sample.weight);
    }
    ring_count(ring_file, RING_COUNTER_SAMPLES_EXCEPTIONS, 1);
    sample_charge(now);
}

/* Beforehand, since the JVM may leave an exception of its own pending. */
static RELAY void JNICALL fill(JNIEnv *jni, jobject throwable)
{
    if (atomic_load_explicit(&is_on, memory_order_relaxed))
        count(jni, throwable);
    ((fill_function *)real_fill)(jni, throwable);
}

static void hook(JNIEnv *jni)
{
    jclass class = jni_jobs_exiting() || jvmti ? NULL : (*jni)->FindClass(jni, "java/lang/OutOfMemoryError");

    if (jni_failed(jni) || !class)
        return;
    out_of_memory = (*jni)->NewGlobalRef(jni, class);
    jvmti = jvmti_open(NULL, NULL);
    if (!out_of_memory || !jvmti || imports_redirect(PATCH_FILL_IN_STACK_TRACE, (void *)fill, &real_fill) != 0) {
        obstacle_say(OBSTACLE_EXCEPTIONS,
                     "exceptions are not counted: this JVM makes them in an unknown way; try a newer ringprof");
        source_publish(RING_SOURCE_EXCEPTIONS, false);
    }
}

static void configure(const struct conf *conf)
{
    static struct jni_job hooking = {.run = hook};
    static bool was_ever_on;
    const bool on = conf && conf->exceptions.enabled;

    if (on) {
        throttle_set(&usual, &conf->exceptions.throttle);
        throttle_set(&for_memory, &(struct conf_throttle){.kind = CONF_THROTTLE_RATE, .value = 100});
    }
    atomic_store(&is_on, on);
    source_publish(RING_SOURCE_EXCEPTIONS, on && (real_fill || !was_ever_on));
    if (on && !was_ever_on) {
        was_ever_on = true;
        jni_job_run(&hooking);
    }
}

const struct source exceptions_source = {.configure = configure};
