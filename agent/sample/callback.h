/* A sample that a Java thread takes of itself, about some class, while the JVM has called into the agent. */
#pragma once

#include <jvmti.h>

#include "agent/sample/sample.h"

/*
 * callback_capture() - walk the caller's stack, and make `class` the sample's subject. `thread` may be NULL.
 * It may wait for a safepoint. The caller must not, until it has released the scratch.
 * Return: the scratch, or NULL if there is none.
 */
struct scratch *callback_capture(jvmtiEnv *jvmti, const struct thread *thread, jclass class, struct sample *sample);

/* Whether it is the one Java thread that the agent has of its own. `thread` may be NULL. */
bool callback_thread_is_agents(const struct thread *thread);
