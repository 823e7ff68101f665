/* JVMTI, for those who need it. Each takes an environment of its own, and so owns its callbacks and capabilities. */
#pragma once

#include <jvmti.h>
#include <stdbool.h>
#include <stddef.h>

/* Set as the agent loads. */
extern JavaVM *java_vm;

/* Either of `capabilities` and `callbacks` may be NULL. Return: NULL if the JVM refuses. */
jvmtiEnv *jvmti_open(const jvmtiCapabilities *capabilities, const jvmtiEventCallbacks *callbacks);

/* Turns an event on or off for all threads. Return: whether the JVM agreed. */
bool jvmti_enable(jvmtiEnv *jvmti, jvmtiEvent event, bool on);

/* Copies one of the JVM's own system properties, cut to fit. Return: false if it is not set; `out` is then "". */
bool jvmti_property(jvmtiEnv *jvmti, const char *name, char *out, size_t size);

/* Attaches the calling thread as a daemon of that name. Return: NULL if the JVM refuses. */
JNIEnv *jni_attach(const char *name);

/* For those that JVMTI has just made. Else -Xcheck:jni takes them for a leak, and warns on the program's stdout. */
void jni_declare_references(JNIEnv *jni, jint count);

/* Clears a pending Java exception. Return: whether there was one. */
bool jni_failed(JNIEnv *jni);
