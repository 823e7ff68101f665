/* Waits for monitors and for the locks of java.util.concurrent. */
#include "agent/base/say.h"
#include "agent/jvm/jni_job.h"
#include "agent/sample/source.h"
#include "agent/sources/lock/monitor.h"
#include "agent/sources/lock/park.h"
#include "agent/sources/lock/wait.h"

static void follow_settings(JNIEnv *jni)
{
    static bool was_ever_on;
    const bool on = waits_since() != 0;

    if (jni_jobs_exiting() || !(on || was_ever_on))
        return;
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

    waits_configure(on ? &conf->lock.throttle : NULL);
    source_publish(RING_SOURCE_LOCK, on);
    if (on != was_on)
        jni_job_run(&job);
}

const struct source lock_source = {.configure = configure};
