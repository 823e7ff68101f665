/* Trying the walker on a JDK that the tests have not covered, before trusting it. */
#pragma once

#include "agent/jvm/jvmti.h"

/* Takes some milliseconds. Return: NULL, or what was wrong. */
const char *walk_self_check(jvmtiEnv *jvmti, JNIEnv *jni);
