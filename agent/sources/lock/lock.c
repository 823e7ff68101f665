/* Waits for monitors and for the locks of java.util.concurrent. */
#include "agent/sources/lock/lock.h"

#include "agent/base/say.h"
#include "agent/jvm/jni_job.h"
#include "agent/sample/callback.h"
#include "agent/sample/holders.h"
#include "agent/sample/source.h"
#include "agent/sample/throttle.h"
#include "base/clock.h"

/* Such a wait is always kept. A thread cannot have many, so they count against no rate. */
#define LONG_WAIT_NS (100 * NS_PER_MS)

static _Atomic uint64_t since;
static struct throttle throttle = {.unit = 10 * NS_PER_US};

uint64_t waits_since(void)
{
    return atomic_load(&since);
}

static uint64_t weigh(uint64_t waited, uint64_t now)
{
    return waited >= LONG_WAIT_NS ? waited : throttle_pick(&throttle, waited, throttle_pace(&throttle, now), now);
}

bool wait_is_picked(uint64_t start, struct sample *sample)
{
    const uint64_t now = ring_now();
    const uint64_t waited = now - start;

    if (!waits_since())
        return false;

    const uint64_t weight = weigh(waited, now);

    /* The thread may hold the lock by now, so all but a few waits end here. */
    if (!weight) {
        ring_count(ring_file, RING_COUNTER_LEFT_OUT_LOCK, 1);
        return false;
    }
    *sample = (struct sample){.time = now, .weight = weight, .tally = {throttle_count(weight, waited, now), waited}};
    return true;
}

void wait_record(jvmtiEnv *jvmti, JNIEnv *jni, jobject lock, struct sample *sample)
{
    struct thread *thread = thread_current();
    jclass class = !lock || (*jni)->ExceptionCheck(jni) ? NULL : (*jni)->GetObjectClass(jni, lock);
    struct scratch *scratch = callback_capture(jvmti, thread, class, sample);

    if (scratch) {
        struct lock parked_for;

        if (sample->kind == RING_SAMPLE_PARK && thread && locks_are_understood() && thread_awaits(thread, &parked_for))
            sample->lock.address = parked_for.address;
        sample_write(scratch, thread, sample);
        scratch_release(scratch);
    } else {
        sample_lose(sample->kind, sample->weight);
    }
    ring_count(ring_file, RING_COUNTER_SAMPLES_LOCK, 1);
    sample_charge(sample->time);
}

static void follow_settings(JNIEnv *jni)
{
    static bool was_ever_on;
    const bool on = waits_since() != 0;

    if (jni_jobs_exiting() || !(on || was_ever_on))
        return;
    if (!was_ever_on)
        (void)locks_start(jni);
    if (!monitors_watch(on) && !was_ever_on)
        say("waits for monitors are not sampled: this JVM does not report them");
    if (!was_ever_on && !parks_watch(jni))
        say("waits for java.util.concurrent locks are not sampled: this JVM parks threads in an unknown way; try a "
            "newer ringprof");
    was_ever_on = true;
}

static void configure(const struct conf *conf)
{
    static struct jni_job job = {.run = follow_settings};
    const bool was_on = waits_since() != 0;
    const bool on = conf && conf->lock.enabled;

    if (on)
        throttle_set(&throttle, &conf->lock.throttle);
    if (!on || !was_on)
        atomic_store(&since, on ? ring_now() : 0);
    source_publish(RING_SOURCE_LOCK, on);
    if (on != was_on)
        jni_job_run(&job);
}

const struct source lock_source = {.configure = configure};
