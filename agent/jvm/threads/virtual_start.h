/* Keeps a JVM with JVM_EAGER_THREAD_STATE from making a JvmtiThreadState for every virtual thread that starts. */
#pragma once

#include <jvmti.h>

/* Call in Agent_OnLoad. It changes nothing in other JVMs, or if another native agent was loaded first. */
void virtual_start_prepare(jvmtiEnv *jvmti);

/* For NativeMethodBind, with that event's last two arguments. */
void virtual_start_on_bind(void *address, void **replacement);
