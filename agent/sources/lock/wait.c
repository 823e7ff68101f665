#include "agent/sources/lock/wait.h"

#include "agent/sample/callback.h"
#include "agent/sample/throttle.h"
#include "base/clock.h"

/* Such a wait is always kept. A thread cannot have many, so they count against no rate. */
#define LONG_WAIT_NS (100 * NS_PER_MS)

static _Atomic uint64_t since;
static struct throttle throttle = {.unit = 10 * NS_PER_US};

void waits_configure(const struct conf_throttle *wanted)
{
    if (wanted)
        throttle_set(&throttle, wanted);
    if (!wanted || !waits_since())
        atomic_store(&since, wanted ? ring_now() : 0);
}

uint64_t waits_since(void)
{
    return atomic_load(&since);
}

static uint64_t weigh(uint64_t waited, uint64_t now)
{
    return waited >= LONG_WAIT_NS ? waited : throttle_pick(&throttle, waited, throttle_pace(&throttle, now), now);
}

void wait_ended(jvmtiEnv *jvmti, JNIEnv *jni, enum ring_sample_kind kind, jobject lock, uint64_t start)
{
    const uint64_t now = ring_now();
    const uint64_t waited = now - start;

    if (!waits_since())
        return;

    struct sample sample = {.kind = kind, .time = now, .weight = weigh(waited, now)};

    /* The thread may hold the lock by now, so all but a few waits end here. */
    if (!sample.weight) {
        ring_count(ring_file, RING_COUNTER_LEFT_OUT_LOCK, 1);
        return;
    }
    sample.tally = (struct ring_tally){throttle_count(sample.weight, waited, now), waited};

    struct thread *thread = thread_current();
    jclass class = (*jni)->ExceptionCheck(jni) ? NULL : (*jni)->GetObjectClass(jni, lock);
    struct scratch *scratch = callback_capture(jvmti, thread, class, &sample);

    if (scratch) {
        sample_write(scratch, thread, &sample);
        scratch_release(scratch);
    } else {
        sample_lose(kind, sample.weight);
    }
    ring_count(ring_file, RING_COUNTER_SAMPLES_LOCK, 1);
    sample_charge(now);
}
