/* A source of samples or events, as the agent's core sees it. Any member may be NULL. */
#pragma once

#include <jni.h>

#include "agent/jvm/threads/thread.h"
#include "conf/conf.h"

struct source {
    /* Before the JVM has started; not called when the agent is attached to a running one. */
    void (*load)(JavaVM *vm, const struct conf *conf);

    /* Once, on a Java thread, when stacks can be walked. */
    void (*start)(JavaVM *vm, JNIEnv *jni);

    /* After start(), and on the agent's thread whenever the settings change. With NULL: stop, and write what is held.
     */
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
void source_publish(enum ring_source source, bool on);

/* These call each source in turn. */
void sources_load(JavaVM *vm, const struct conf *conf);
void sources_start(JavaVM *vm, JNIEnv *jni);
void sources_configure(const struct conf *conf);
uint64_t sources_tend(uint64_t now);
bool sources_carry_names(uint32_t generation);
extern const struct thread_observer sources_observer;
