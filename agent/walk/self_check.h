/* Trying the walker before trusting it. Any vendor's build or update may differ from those tested, so all are tried. */
#pragma once

#include "agent/jvm/jvmti.h"

/* Takes under a millisecond, unless it must try again. Return: NULL, or what was wrong. */
const char *walk_self_check(jvmtiEnv *jvmti, JNIEnv *jni);

/*
 * JDK 8, and a JVM without tiers, has compiled nothing when it starts. Call this each second, and it tries compiled
 * code once there is some. Return: NULL, or what was wrong.
 */
const char *walk_self_check_finish(void);
