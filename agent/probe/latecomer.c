#include "agent/probe/latecomer.h"

#include "agent/core/errand.h"
#include "agent/guard/guard.h"
#include "agent/hotspot/jvmti.h"
#include "agent/probe/probe.h"
#include "agent/probe/symbol.h"
#include "ring/clock.h"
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
            latecomers_admit(digest);
            return;
        }
        ring_bell(&recording->state->agent_bell);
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
        jvmti = jvmti_open(probe_vm(), &capabilities, &callbacks);
    if (jvmti && !errands_exiting())
        (void)jvmti_enable(jvmti, JVMTI_EVENT_NATIVE_METHOD_BIND, atomic_load(&holding));
}

void latecomers_hold(bool on)
{
    static struct errand errand = {.run = follow};

    if (atomic_exchange(&holding, on) == on)
        return;
    latecomers_admit(0);
    errand_run(&errand);
}

void latecomers_admit(uint64_t digest)
{
    if (atomic_exchange(&admitted, (uint32_t)digest) != (uint32_t)digest)
        ring_wake(&admitted);
}
