/*
 * Allocation samples. They feed the live heap too.
 *
 * Sampling has two stages. The JVM reports objects at a short interval, which is cheap, and keeps the errors of its
 * sampler small; the throttle then picks those that are worth a walk.
 */

#include "agent/jvm/capabilities.h"
#include "agent/jvm/jni_job.h"
#include "agent/jvm/jvmti.h"
#include "agent/sample/budget.h"
#include "agent/sample/callback.h"
#include "agent/sample/obstacles.h"
#include "agent/sample/source.h"
#include "agent/sample/throttle.h"
#include "agent/sources/alloc/live.h"
#include "agent/sources/alloc/weight.h"
#include "base/clock.h"

#define PRESSURE_NS (10 * NS_PER_S)

enum {
    SHORTEST_INTERVAL = 16 << 10,
    EVENT_COST_NS = 350, /* what the JVM spends on getting to us and back */
    MOST_STRETCH = 4,
    FEWEST_KEPT = 400, /* in PRESSURE_NS */
};

static const jvmtiCapabilities capability = {.can_generate_sampled_object_alloc_events = 1};

static _Atomic uint32_t wanted; /* RING_SOURCE_ALLOC and RING_SOURCE_LIVE */

static jvmtiEnv *sampler;
static struct throttle throttle = {.unit = SHORTEST_INTERVAL};
static _Atomic uint32_t interval = WEIGHT_JVM_INTERVAL;
/* A burst needs many reports to be weighed well. Under lasting pressure they only go to waste, and this grows. */
static _Atomic uint32_t stretch = 1;

static void set_interval(uint32_t bytes)
{
    static atomic_flag busy = ATOMIC_FLAG_INIT;

    if (atomic_flag_test_and_set(&busy))
        return;
    if ((*sampler)->SetHeapSamplingInterval(sampler, (jint)bytes) == JVMTI_ERROR_NONE)
        atomic_store(&interval, bytes);
    atomic_flag_clear(&busy);
}

/* Under a rate, a few of the JVM's samples for each of ours; in steps, so that it seldom changes. */
static uint32_t interval_for(struct pace pace)
{
    const uint32_t stretched = atomic_load_explicit(&stretch, memory_order_relaxed);
    const uint64_t longest = weight_longest_interval() * (uint64_t)(stretched * budget_slowdown());
    uint64_t bytes = pace.rate > 0 ? SHORTEST_INTERVAL : pace.threshold;

    while (bytes * (stretched > 1 ? 2 : 4) <= pace.threshold)
        bytes *= 2;
    return (uint32_t)(bytes < longest ? bytes : longest);
}

static void take(JNIEnv *jni, struct thread *thread, jobject object, jclass class, struct sample *sample)
{
    const bool recorded = atomic_load(&wanted) & RING_SOURCE_ALLOC;
    const struct live_candidate candidate = live_consider(jni, object, sample->weight);
    struct scratch *scratch = recorded || candidate.object ? callback_capture(sampler, thread, class, sample) : NULL;
    const bool followed = scratch && candidate.object && live_follow(candidate, scratch, sample);

    if (recorded && scratch)
        sample_write(scratch, thread, sample);
    else if (recorded)
        sample_lose(RING_SAMPLE_ALLOC, sample->weight);
    if (scratch)
        scratch_release(scratch);
    if (candidate.object && !followed)
        (*jni)->DeleteWeakGlobalRef(jni, candidate.object);
    ring_count(ring_file, RING_COUNTER_SAMPLES_ALLOC, recorded);
}

static void JNICALL on_allocation(jvmtiEnv *jvmti, JNIEnv *jni, jthread java, jobject object, jclass class, jlong size)
{
    const uint32_t in_force = atomic_load(&interval);
    struct thread *thread = thread_current();
    const uint64_t now = ring_now();

    (void)jvmti, (void)java;
    if (!atomic_load(&wanted))
        return;

    const uint64_t bytes = weight_of(thread, (uint64_t)size, in_force);
    const struct pace pace = throttle_pace(&throttle, now);
    const uint32_t fitting = interval_for(pace);
    struct sample sample = {.kind = RING_SAMPLE_ALLOC, .time = now};

    if (fitting != in_force)
        set_interval(fitting);
    sample.weight = bytes ? throttle_pick(&throttle, bytes, pace, now) : 0;
    if (sample.weight) {
        sample.tally = (struct ring_tally){throttle_count(sample.weight, (uint64_t)size, now), (uint64_t)size};
        take(jni, thread, object, class, &sample);
    } else {
        ring_count(ring_file, RING_COUNTER_LEFT_OUT_ALLOC, 1);
    }
    sample_charge(now - EVENT_COST_NS);
}

static bool acquire(void)
{
    const jvmtiEventCallbacks callbacks = {.SampledObjectAlloc = on_allocation};
    static bool said;

    if (!sampler) {
        weight_start();
        sampler = jvmti_open(NULL, &callbacks);
    }
    if (sampler && (*sampler)->AddCapabilities(sampler, &capability) == JVMTI_ERROR_NONE)
        return true;
    if (!said)
        obstacle_say(
            OBSTACLE_HEAP_SAMPLER,
            "no allocation or live-heap samples: another agent holds the JVM's heap sampler; turn that agent's "
            "allocation profiling off, or set alloc.enabled=false");
    said = true;
    return false;
}

static void publish(uint32_t on, bool available)
{
    source_publish(RING_SOURCE_ALLOC, available && (on & RING_SOURCE_ALLOC));
    source_publish(RING_SOURCE_LIVE, available && (on & RING_SOURCE_LIVE));
    source_publish(RING_SOURCE_ALLOC_UNAVAILABLE, on && !available);
}

/* Only one agent at a time can have the sampler, so we hold it only while we use it. */
static void follow_settings(JNIEnv *jni)
{
    static bool held;
    const uint32_t on = atomic_load(&wanted);

    (void)jni;
    if (jni_jobs_exiting())
        return;
    if (on && !held)
        held = acquire();
    publish(on, held);
    if (!held)
        return;
    set_interval(on ? interval_for(throttle_pace(&throttle, ring_now())) : WEIGHT_JVM_INTERVAL);
    (void)jvmti_enable(sampler, JVMTI_EVENT_SAMPLED_OBJECT_ALLOC, on != 0);
    if (!on)
        held = (*sampler)->RelinquishCapabilities(sampler, &capability) != JVMTI_ERROR_NONE;
}

static void say_unavailable(const struct conf *conf)
{
    static bool said;
    const bool asked = conf->alloc.enabled && (conf_level_of(conf, "alloc.enabled") != CONF_LEVEL_DEFAULT ||
                                               conf_level_of(conf, "alloc.throttle") != CONF_LEVEL_DEFAULT);

    if (said || !(asked || live_is_wanted(conf)))
        return;
    obstacle_say(OBSTACLE_HEAP_SAMPLER,
                 "allocation and live-heap samples are unavailable on JDK %u; they need JDK %d or later",
                 hotspot.version, HEAP_SAMPLER_FIRST_JDK);
    said = true;
}

static void configure(const struct conf *conf)
{
    static struct jni_job job = {.run = follow_settings};
    const uint32_t on =
        conf ? (conf->alloc.enabled ? RING_SOURCE_ALLOC : 0U) | (live_is_wanted(conf) ? RING_SOURCE_LIVE : 0U) : 0;

    if (!jvm_has(JVM_HEAP_SAMPLER)) {
        publish(on, false);
        if (conf)
            say_unavailable(conf);
        return;
    }
    /* The next sample takes it up. */
    if (conf)
        throttle_set(&throttle, &conf->alloc.throttle);
    if (atomic_exchange(&wanted, on) != on)
        jni_job_run(&job);
}

/* Only where the sampler is exact, since the errors of older ones grow with the interval. */
static uint64_t tend(uint64_t now)
{
    static uint64_t next, last_kept, last_dropped;

    if (now < next || !jvm_has(JVM_EXACT_HEAP_SAMPLER))
        return SOURCE_IDLE;

    const uint64_t kept = ring_counter(ring_file, RING_COUNTER_SAMPLES_ALLOC) - last_kept;
    const uint64_t dropped = ring_counter(ring_file, RING_COUNTER_LEFT_OUT_ALLOC) - last_dropped;
    const uint32_t stretched = atomic_load(&stretch);

    if (kept < FEWEST_KEPT)
        atomic_store(&stretch, 1);
    else if (dropped > kept && stretched < MOST_STRETCH)
        atomic_store(&stretch, 2 * stretched);
    else if (stretched > 1 && atomic_load(&interval) < stretched * weight_longest_interval())
        atomic_store(&stretch, stretched / 2);
    last_kept += kept;
    last_dropped += dropped;
    next = now + PRESSURE_NS;
    return SOURCE_IDLE;
}

/* The JVM draws the distance to a thread's first sample as it makes the thread. */
static void thread_added(struct thread *thread, bool own)
{
    (void)own;
    thread->alloc = (struct thread_allocation){.interval = atomic_load(&interval)};
}

const struct source alloc_source = {.configure = configure, .tend = tend, .thread_added = thread_added};
