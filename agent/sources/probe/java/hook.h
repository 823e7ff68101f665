/* Where probed methods' calls arrive: the class of classfile/hook_class.h, and the samples that it asks for. */
#pragma once

#include <jni.h>

#include "agent/sources/probe/common/probe.h"
#include "agent/sources/probe/java/classfile/hook_class.h"

/* In a JNI job, after classes_start(). It may be called again. Return: whether the class is there, for good. */
bool hook_define(JNIEnv *jni);

/* Whether code of that loader would find the class. It may run the loader. Context: a Java thread. */
bool hook_is_seen_by(JNIEnv *jni, jobject loader);

/* The rest is for any thread, but no signal handler, once the class is there. */

/* Makes calls of a slot's method that probe's samples, or with NULL nobody's. One under way may still be written. */
void hook_connect(unsigned slot, struct probe *probe);

/* Follows the throttle. Return: how many calls a sample now stands for. */
uint64_t hook_pace(unsigned slot, const struct probe *probe, uint64_t now);
