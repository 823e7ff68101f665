#include "agent/main/source.h"

#include "agent/sources/alloc/alloc.h"
#include "agent/sources/alloc/live.h"
#include "agent/sources/bridge/bridge.h"
#include "agent/sources/code/code.h"
#include "agent/sources/cpu/cpu.h"
#include "agent/sources/events/events.h"
#include "agent/sources/lock/lock.h"
#include "agent/sources/probe/probe.h"
#include "agent/sources/trace/trace.h"
#include "agent/sources/wall/wall.h"

static const struct source *const sources[] = {
    &code_source,   &cpu_source,    &wall_source,  &alloc_source, &live_source, &lock_source,
    &events_source, &bridge_source, &trace_source, &probe_source, NULL,
};

void source_publish(enum ring_source source, bool on)
{
    if (on)
        atomic_fetch_or(&recording->state->sources, source);
    else
        atomic_fetch_and(&recording->state->sources, ~(uint32_t)source);
}

void sources_load(JavaVM *vm, const struct conf *conf)
{
    for (const struct source *const *source = sources; *source; source++)
        if ((*source)->load)
            (*source)->load(vm, conf);
}

void sources_start(JavaVM *vm, JNIEnv *jni)
{
    for (const struct source *const *source = sources; *source; source++)
        if ((*source)->start)
            (*source)->start(vm, jni);
}

void sources_configure(const struct conf *conf)
{
    for (const struct source *const *source = sources; *source; source++)
        if ((*source)->configure)
            (*source)->configure(conf && conf->enabled ? conf : NULL);
}

uint64_t sources_tend(uint64_t now)
{
    uint64_t soonest = SOURCE_IDLE;

    for (const struct source *const *source = sources; *source; source++) {
        const uint64_t next = (*source)->tend ? (*source)->tend(now) : SOURCE_IDLE;

        soonest = next < soonest ? next : soonest;
    }
    return soonest;
}

bool sources_carry_names(uint32_t generation)
{
    bool carried = true;

    for (const struct source *const *source = sources; *source; source++)
        if ((*source)->carry_names && !(*source)->carry_names(generation))
            carried = false;
    return carried;
}

static void thread_added(struct thread *thread, bool own)
{
    for (const struct source *const *source = sources; *source; source++)
        if ((*source)->thread_added)
            (*source)->thread_added(thread, own);
}

static void thread_removed(struct thread *thread)
{
    for (const struct source *const *source = sources; *source; source++)
        if ((*source)->thread_removed)
            (*source)->thread_removed(thread);
}

const struct thread_observer sources_observer = {thread_added, thread_removed};
