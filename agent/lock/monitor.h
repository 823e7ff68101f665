/* Timing the waits for monitors. */
#ifndef AGENT_LOCK_MONITOR_H
#define AGENT_LOCK_MONITOR_H

#include <jni.h>
#include <stdbool.h>

/* For an errand. Return: false if this JVM refuses. */
bool monitors_watch(JavaVM *vm, bool on);

#endif
