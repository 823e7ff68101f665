/* Timing waits, and choosing which become samples. */
#pragma once

#include <jvmti.h>
#include <stdbool.h>

#include "ring/records.h"
#include "schema/profile_types.h"

/* For a JNI job: times the waits for monitors. Return: false if this JVM refuses. */
bool monitors_watch(bool on);

/*
 * For a JNI job, once: times the waits for locks of java.util.concurrent, by standing in for Unsafe.park(). The
 * stand-in stays, and only passes calls on while sampling is off. Return: false if it cannot.
 */
bool parks_watch(JNIEnv *jni);

/* When sampling was last turned on; 0 while it is off. Context: any. */
uint64_t waits_since(void);

/* For the thread that has waited since `start`, for `lock`. It never waits for another thread, but for a safepoint. */
void wait_ended(jvmtiEnv *jvmti, JNIEnv *jni, enum ring_sample_kind kind, jobject lock, uint64_t start,
                struct ring_awaited monitor);
