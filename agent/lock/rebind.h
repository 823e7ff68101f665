/* Replacing a native method of the JDK in a running JVM. */
#ifndef AGENT_LOCK_REBIND_H
#define AGENT_LOCK_REBIND_H

#include <jni.h>
#include <stdbool.h>

/* As RegisterNatives(), for a class of the boot loader. One caller at a time. It leaves no exception pending. */
bool rebind(JNIEnv *jni, jclass class, const JNINativeMethod *method);

#endif
