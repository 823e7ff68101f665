/* Replacing a native method of the JDK in a running JVM. */
#pragma once

#include "agent/jvm/patches.h"
#include <jni.h>
#include <stdbool.h>

/* As RegisterNatives(), for a class of the boot loader. One caller at a time. It leaves no exception pending. */
bool natives_bind(JNIEnv *jni, jclass class, enum patch patch, void *function);

/* The same for an instance method that is bound already. `*original` is set first, and `function` must call it. */
bool natives_wrap(JNIEnv *jni, jclass class, enum patch patch, void *function, _Atomic(void *) *original);
