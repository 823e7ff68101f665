#include "agent/sources/probe/kernel/first_call.h"

#include "agent/base/guard/guard.h"
#include "agent/jvm/jni_job.h"
#include "agent/jvm/jvmti.h"
#include "agent/sources/probe/common/probe.h"
#include "agent/sources/probe/kernel/symbol.h"
#include "base/clock.h"
#include "ring/control.h"

#define LONGEST_HOLD_NS (250 * NS_PER_MS)

static _Atomic bool holding;
static _Atomic uint32_t admitted; /* futex */

static void JNICALL on_bind(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jmethodID method, void *address, void **other)
{
    const uint64_t deadline = ring_now() + LONGEST_HOLD_NS;

    (void)jvmti, (void)jni, (void)thread, (void)method, (void)address, (void)other;
    while (atomic_load(&holding) && guard_ready()) {
        const uint32_t seen = atomic_load(&admitted);
        const uint32_t digest = (uint32_t)symbol_libraries_digest();

        if (seen == digest)
            return;
        /* One such wait is enough for a library. */
        if (ring_now() >= deadline) {
            first_calls_admit(digest);
            return;
        }
        ring_bell(&ring_file->state->agent_bell);
        ring_wait(&admitted, seen, deadline);
    }
}

static void follow(JNIEnv *jni)
{
    static jvmtiEnv *jvmti;
    const jvmtiCapabilities capabilities = {.can_generate_native_method_bind_events = 1};
    const jvmtiEventCallbacks callbacks = {.NativeMethodBind = on_bind};

    (void)jni;
    if (!jvmti && atomic_load(&holding))
        jvmti = jvmti_open(&capabilities, &callbacks);
    if (jvmti && !jni_jobs_exiting())
        (void)jvmti_enable(jvmti, JVMTI_EVENT_NATIVE_METHOD_BIND, atomic_load(&holding));
}

void first_calls_hold(bool on)
{
    static struct jni_job job = {.run = follow};

    if (atomic_exchange(&holding, on) == on)
        return;
    first_calls_admit(0);
    jni_job_run(&job);
}

void first_calls_admit(uint64_t digest)
{
    if (atomic_exchange(&admitted, (uint32_t)digest) != (uint32_t)digest)
        ring_wake(&admitted);
}
