/* Trying the walker on a JDK that the tests have not covered, before trusting it. */
#ifndef AGENT_WALK_SELF_CHECK_H
#define AGENT_WALK_SELF_CHECK_H

#include "agent/hotspot/jvmti.h"

/* Takes some milliseconds. Return: NULL, or what was wrong. */
const char *walk_self_check(jvmtiEnv *jvmti, JNIEnv *jni);

#endif
