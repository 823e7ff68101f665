/* Replacing a native method of the JDK in a running JVM. */
#pragma once

#include <jni.h>
#include <stdbool.h>

/* As RegisterNatives(), for a class of the boot loader. One caller at a time. It leaves no exception pending. */
bool rebind(JNIEnv *jni, jclass class, const JNINativeMethod *method);
