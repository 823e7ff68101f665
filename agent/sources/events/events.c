/* The JVM's events: safepoints, collections and the other groups of the setting `events`. */
#include "agent/jvm/capabilities.h"
#include "agent/jvm/jni_job.h"
#include "agent/sample/budget.h"
#include "agent/sample/source.h"
#include "agent/sources/events/groups.h"
#include "agent/sources/events/jdk8.h"
#include "agent/sources/events/log.h"
#include "agent/sources/events/messages.h"
#include "base/clock.h"

static void (*const describers[CONF_EVENT_GROUPS])(uint64_t now) = {
    [CONF_EVENTS_GC] = gc_describe,           [CONF_EVENTS_CODECACHE] = codecache_describe,
    [CONF_EVENTS_PROCESS] = process_describe, [CONF_EVENTS_JVM] = jvm_describe,
    [CONF_EVENTS_COMPILE] = compile_describe, [CONF_EVENTS_CLASS] = class_describe,
};

static uint32_t groups_on; /* a bit for each */
static uint64_t next_sample;

static void listen_to_jvm(JNIEnv *jni)
{
    if (!jvm_has(JVM_UNIFIED_LOG))
        jdk8_listen();
    else
        log_listen(jni);
    messages_listen();
    lifecycle_listen(jni);
}

static struct jni_job listening = {.run = listen_to_jvm};
static struct jni_job flushing = {.run = log_flush};

/* Retention drops old windows, so each one gets what a reader needs, as soon as the one before it is sealed. */
static void describe(uint64_t now)
{
    static uint64_t described[CONF_EVENT_GROUPS];
    const uint64_t window = atomic_load(&ring_file->seals->published) + 1;

    for (enum conf_event_group group = 0; group < CONF_EVENT_GROUPS; group++) {
        if (describers[group] && described[group] != window && event_group_is_on(group) && event_has_room()) {
            described[group] = window;
            describers[group](now);
        }
    }
}

static void sample(uint64_t now)
{
    if (event_admit_rare(CONF_EVENTS_PROCESS, 0))
        process_sample(now);
    next_sample = now + NS_PER_S * budget_chore_slowdown();
}

static uint64_t tend(uint64_t now)
{
    if (!groups_on || !guard_ready())
        return SOURCE_IDLE;
    event_refill(now);
    if (log_was_removed() && !jni_jobs_exiting()) {
        ring_count(ring_file, RING_COUNTER_LOG_REOPENED, 1);
        jni_job_run(&listening);
    }
    codecache_tend();
    describe(now);
    /* A little early will do, and saves a waking. */
    if (now + NS_PER_S / 8 >= next_sample)
        sample(now);
    return SOURCE_IDLE;
}

static void finish(void)
{
    const uint64_t now = ring_now();

    jni_job_run(&flushing);
    codecache_tend();
    describe(now);
    sample(now);
}

static void configure(const struct conf *conf)
{
    const uint32_t before = groups_on;

    if (groups_on && jni_jobs_exiting() && guard_ready())
        finish();
    if (conf) {
        safepoint_configure(conf);
        jvm_configure(conf);
    }
    event_configure(conf);
    groups_on = 0;
    for (enum conf_event_group group = 0; group < CONF_EVENT_GROUPS; group++)
        groups_on |= (uint32_t)event_group_is_on(group) << group;
    if (groups_on != before && !jni_jobs_exiting())
        jni_job_run(&listening);
}

static void start(void)
{
    safepoint_start();
    gc_start();
    memory_start();
    jvm_start();
    compile_start();
}

const struct source events_source = {.start = start, .configure = configure, .tend = tend};
