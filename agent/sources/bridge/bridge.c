/* The bridge has a daemon thread of its own: Flight Recorder can keep a caller for seconds, which no job may. */
#include "agent/sources/bridge/bridge.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "agent/base/say.h"
#include "agent/jvm/jni_job.h"
#include "agent/jvm/jvmti.h"
#include "agent/sources/bridge/chunk_names.h"
#include "agent/sources/bridge/policy.h"
#include "agent/walk/scratch.h"
#include "base/clock.h"
#include "base/thread.h"
#include "ring/control.h"

#define WATCH_PERIOD_NS (500 * NS_PER_MS)
#define IDLE_PERIOD_NS (3600 * NS_PER_S)

/* The JVM configures Flight Recorder, and starts the command line's recordings, just after it has started us. */
#define JVM_HEAD_START_NS (100 * NS_PER_MS)

enum {
    FRAME_SIZE = 64,
};

enum attachment {
    ATTACHING,
    ATTACHED,
    REFUSED,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct wish wish; /* under the lock */
static _Atomic uint32_t wishes_made;
static _Atomic uint32_t wishes_met; /* futex */
static _Atomic uint32_t attachment; /* futex */

/* For whoever calls the source. */
static uint64_t not_before;
static uint64_t exit_patience;
static bool wanted;
static bool launched;

static bool take_turn(JNIEnv *jni)
{
    struct ring_state *state = ring_file->state;
    const uint32_t rotation = atomic_load(&state->bridge_rotations_wanted);
    const uint32_t edition = wishes_made;
    bool watchful = true;
    struct wish copy;

    pthread_mutex_lock(&lock);
    copy = wish;
    pthread_mutex_unlock(&lock);
    if ((*jni)->PushLocalFrame(jni, FRAME_SIZE) == JNI_OK) {
        watchful = policy_tend(jni, &copy, rotation != atomic_load(&state->bridge_rotations_served));
        (void)(*jni)->PopLocalFrame(jni, NULL);
    }
    (void)jni_failed(jni);
    if (atomic_exchange(&state->bridge_rotations_served, rotation) != rotation)
        ring_wake(&state->bridge_rotations_served);
    if (atomic_exchange(&wishes_met, edition) != edition)
        ring_wake(&wishes_met);
    return watchful;
}

static void *serve(void *unused)
{
    _Atomic uint32_t *bell = &ring_file->state->bridge_bell;
    JNIEnv *jni = jni_attach("ringprof JFR bridge");

    (void)unused;
    attachment = jni ? ATTACHED : REFUSED;
    ring_wake(&attachment);
    while (jni) {
        const uint32_t rung = atomic_load(bell);
        const uint64_t pause = take_turn(jni) ? WATCH_PERIOD_NS : IDLE_PERIOD_NS;

        ring_wait(bell, rung, ring_now() + pause);
    }
    return NULL;
}

/* It lasts until the thread is in the JVM, so that the JVM's exit waits for that as for any job. */
static void launch(JNIEnv *jni)
{
    int err = chunks_watch();

    (void)jni;
    if (!err)
        err = thread_start((struct thread_plan){.run = serve}, NULL);
    if (!err) {
        while (attachment == ATTACHING)
            ring_wait(&attachment, ATTACHING, ring_now() + WATCH_PERIOD_NS);
        err = attachment == ATTACHED ? 0 : -ENOMEM;
    }
    if (err && !jni_jobs_exiting())
        say("jfr.events is ignored: cannot start the JFR bridge: %s", strerror(-err));
}

/* Runtime.halt() runs no shutdown hook, so the last chunk is still open. */
static void await_stop(void)
{
    const uint64_t deadline = ring_now() + exit_patience;

    for (uint32_t met; (met = wishes_met) != wishes_made && ring_now() < deadline;)
        ring_wait(&wishes_met, met, deadline);
}

static void configure(const struct conf *conf)
{
    const bool running = atomic_load(&ring_file->state->bridge_running);

    wanted = conf && conf->jfr.events[0];
    if (!wanted && !launched)
        return;
    pthread_mutex_lock(&lock);
    (void)snprintf(wish.events, sizeof(wish.events), "%s", wanted ? conf->jfr.events : "");
    wish.min_free = wanted ? conf->jfr.min_free : 0;
    pthread_mutex_unlock(&lock);
    wishes_made++;
    ring_bell(&ring_file->state->bridge_bell);
    if (conf) {
        const uint64_t grown_up = ring_file->header.start_time + conf->min_uptime_ns;

        not_before = grown_up > not_before ? grown_up : not_before;
        exit_patience = conf->exit_timeout_ns / 2;
    } else if (running && jni_jobs_exiting()) {
        await_stop();
    }
}

static void start(void)
{
    not_before = ring_now() + JVM_HEAD_START_NS;
}

static uint64_t tend(uint64_t now)
{
    static struct jni_job job = {.run = launch};

    if (!wanted || launched)
        return SOURCE_IDLE;
    if (now < not_before)
        return not_before;
    launched = true;
    jni_job_post(&job);
    return SOURCE_IDLE;
}

bool bridge_is_settled(void)
{
    return launched ? attachment != ATTACHED || wishes_met == wishes_made : !wanted;
}

const struct source bridge_source = {.start = start, .configure = configure, .tend = tend};
