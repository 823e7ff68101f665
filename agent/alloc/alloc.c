/*
 * Sampling has two stages. The JVM reports objects at a short interval, which is cheap, and keeps the faults of its
 * sampler small; the throttle then picks those that are worth a walk.
 */
#include "agent/alloc/alloc.h"

#include "agent/alloc/weight.h"
#include "agent/core/budget.h"
#include "agent/core/errand.h"
#include "agent/core/say.h"
#include "agent/hotspot/jvmti.h"
#include "agent/record/callback.h"
#include "agent/record/throttle.h"
#include "ring/clock.h"

enum {
    SHORTEST_INTERVAL = 16 << 10,
    FIRST_JDK = 11,
    EVENT_COST_NS = 350, /* what the JVM spends on getting to us and back */
};

static const jvmtiCapabilities capability = {.can_generate_sampled_object_alloc_events = 1};

static struct {
    _Atomic bool alloc;
    _Atomic bool by_rate;
    _Atomic uint64_t value;
} wanted;

static JavaVM *java_vm;
static jvmtiEnv *sampler;
static struct throttle throttle = {.unit = SHORTEST_INTERVAL};
static _Atomic uint32_t interval = WEIGHT_JVM_INTERVAL;

static void set_interval(uint32_t bytes)
{
    static atomic_flag busy = ATOMIC_FLAG_INIT;

    if (atomic_flag_test_and_set(&busy))
        return;
    if ((*sampler)->SetHeapSamplingInterval(sampler, (jint)bytes) == JVMTI_ERROR_NONE)
        atomic_store(&interval, bytes);
    atomic_flag_clear(&busy);
}

struct pace {
    double rate; /* 0 under a throttle in bytes */
    uint64_t threshold;
    uint32_t interval;
};

static struct pace pace_at(uint64_t now)
{
    const double slowdown = budget_slowdown();
    const uint64_t longest = weight_longest_interval() * (uint64_t)slowdown;
    struct pace pace = {0};
    uint64_t bytes = SHORTEST_INTERVAL;

    if (atomic_load(&wanted.by_rate)) {
        pace.rate = (double)atomic_load(&wanted.value) / slowdown;
        pace.threshold = throttle_threshold(&throttle, pace.rate, now);
        while (bytes * 4 <= pace.threshold)
            bytes *= 2;
    } else {
        bytes = pace.threshold = (uint64_t)((double)atomic_load(&wanted.value) * slowdown);
    }
    pace.interval = (uint32_t)(bytes < longest ? bytes : longest);
    return pace;
}

static void take(struct thread *thread, jclass class, struct sample *sample)
{
    struct scratch *scratch = callback_capture(sampler, thread, class, sample);

    ring_count(recording, RING_COUNTER_SAMPLES_ALLOC, 1);
    if (!scratch) {
        sample_lose(RING_SAMPLE_ALLOC, sample->weight);
        return;
    }
    sample_write(scratch, thread, sample);
    scratch_release(scratch);
}

static void JNICALL on_allocation(jvmtiEnv *jvmti, JNIEnv *jni, jthread java, jobject object, jclass class, jlong size)
{
    const uint32_t in_force = atomic_load(&interval);
    struct thread *thread = thread_current();
    const uint64_t now = ring_now();

    (void)jvmti;
    (void)java;
    (void)jni;
    (void)object;
    if (!atomic_load(&wanted.alloc))
        return;

    const uint64_t bytes = weight_of(thread, (uint64_t)size, in_force);
    const struct pace pace = pace_at(now);
    const uint64_t weight = bytes ? throttle_pick(&throttle, bytes, pace.threshold, pace.rate, now) : 0;

    if (pace.interval != in_force)
        set_interval(pace.interval);
    if (weight) {
        const struct ring_tally tally = {throttle_count(weight, (uint64_t)size, now), (uint64_t)size};

        take(thread, class, &(struct sample){.kind = RING_SAMPLE_ALLOC, .time = now, .weight = weight, .tally = tally});
    } else {
        ring_count(recording, RING_COUNTER_LEFT_OUT_ALLOC, 1);
    }
    sample_charge(now - EVENT_COST_NS);
}

static bool acquire(void)
{
    const jvmtiEventCallbacks callbacks = {.SampledObjectAlloc = on_allocation};
    static bool said;

    if (!sampler) {
        weight_start();
        sampler = jvmti_open(java_vm, NULL, &callbacks);
    }
    if (sampler && (*sampler)->AddCapabilities(sampler, &capability) == JVMTI_ERROR_NONE)
        return true;
    if (!said)
        say("no allocation or live-heap samples: another agent holds the JVM's heap sampler; turn that agent's "
            "allocation profiling off, or set alloc.enabled=false");
    said = true;
    return false;
}

/* Only one agent at a time can have the sampler, so we hold it only while we use it. */
static void follow_settings(JNIEnv *jni)
{
    static bool held;
    const bool on = atomic_load(&wanted.alloc);

    (void)jni;
    if (errands_exiting())
        return;
    if (on && !held)
        held = acquire();
    if (!held)
        return;
    set_interval(on ? pace_at(ring_now()).interval : WEIGHT_JVM_INTERVAL);
    (void)jvmti_enable(sampler, JVMTI_EVENT_SAMPLED_OBJECT_ALLOC, on);
    if (!on)
        held = (*sampler)->RelinquishCapabilities(sampler, &capability) != JVMTI_ERROR_NONE;
}

static void say_unavailable(const struct conf *conf)
{
    static bool said;
    const bool asked = conf->alloc.enabled && (conf_source_of(conf, "alloc.enabled") != CONF_SOURCE_DEFAULT ||
                                               conf_source_of(conf, "alloc.throttle") != CONF_SOURCE_DEFAULT);

    if (said || !(asked || conf->live.enabled))
        return;
    say("allocation and live-heap samples are unavailable on JDK %u; they need JDK %d or later", hotspot.version,
        FIRST_JDK);
    said = true;
}

static void configure(const struct conf *conf)
{
    static struct errand errand = {.run = follow_settings};
    const bool on = conf && conf->alloc.enabled;

    if (hotspot.version < FIRST_JDK) {
        if (conf)
            say_unavailable(conf);
        return;
    }
    if (conf) {
        atomic_store(&wanted.value, conf->alloc.throttle.value);
        atomic_store(&wanted.by_rate, conf->alloc.throttle.kind == CONF_THROTTLE_RATE);
    }
    /* A new throttle is taken up by the next sample. */
    if (atomic_exchange(&wanted.alloc, on) != on)
        errand_run(&errand);
}

static void start(JavaVM *vm, JNIEnv *jni)
{
    (void)jni;
    java_vm = vm;
}

/* The JVM draws the distance to a thread's first sample as it makes the thread. */
static void thread_added(struct thread *thread, bool own)
{
    (void)own;
    thread->alloc = (struct thread_allocation){.interval = atomic_load(&interval)};
}

const struct source alloc_source = {.start = start, .configure = configure, .thread_added = thread_added};
