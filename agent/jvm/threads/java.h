/* Keeping the table's Java threads, with their names and ids, in step with the JVM. */
#pragma once

#include <jni.h>
#include <stdint.h>

/* Follows Thread.setName(), and sees to the start of virtual threads. It works only if called before the JVM has
 * started. */
void java_threads_wrap_natives(void);

/* Takes in the threads that are running, and those that start. Return: NULL, or the name of what is missing. */
const char *java_threads_start(JNIEnv *jni);

/* HotSpot's JavaThread of a started platform thread; otherwise 0. */
uintptr_t java_thread_of(JNIEnv *jni, jobject thread);

/* What Thread.getId() gives, of a virtual thread too. */
uint64_t java_thread_id(JNIEnv *jni, jobject thread);
