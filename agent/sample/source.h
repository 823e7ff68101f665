/* A source of samples or events, as agent/main/sources.c sees it. Each is named NAME_source; any member may be NULL. */
#pragma once

#include "agent/jvm/threads/thread.h"
#include "agent/walk/scratch.h"
#include "conf/conf.h"

struct source {
    /* Before the JVM has started; not called when the agent is attached to a running one. */
    void (*load)(const struct conf *conf);

    /* Once, on a Java thread, when stacks can be walked. */
    void (*start)(void);

    /* After start(), and on the agent's thread when the settings change. With NULL: stop, and write what is held. */
    void (*configure)(const struct conf *conf);

    /* On the agent's thread, which must not be kept long. Return: when it next has work; it may be called sooner. */
    uint64_t (*tend)(uint64_t now);

    /*
     * On the agent's thread, for a source that keeps references to names: copy them from the generation before into
     * this one. Return: false to keep the one before intact, and be called again.
     */
    bool (*carry_names)(uint32_t generation);

    /* As in struct thread_observer. */
    void (*thread_added)(struct thread *thread, bool own);
    void (*thread_removed)(struct thread *thread);
};

#define SOURCE_IDLE UINT64_MAX

/* Tells `ringprof status`. */
static inline void source_publish(enum ring_source source, bool on)
{
    if (on)
        atomic_fetch_or(&ring_file->state->sources, source);
    else
        atomic_fetch_and(&ring_file->state->sources, ~(uint32_t)source);
}

/*
 * Answers one kind of request from the command.
 * Context: the agent's thread, which must not be kept long. `reply` starts empty.
 * Return: 0; -EINPROGRESS to have the command ask again in a moment; or another negative errno, and why in `reply`.
 */
typedef int request_handler(const struct ring_letter *request, char reply[RING_REQUEST_SIZE]);
