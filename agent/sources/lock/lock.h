/* Timing waits, and choosing which become samples. */
#pragma once

#include <jvmti.h>
#include <stdbool.h>

#include "agent/sample/sample.h"

/* For a JNI job: times the waits for monitors. Return: false if this JVM refuses. */
bool monitors_watch(bool on);

/*
 * For a JNI job, once: times the waits for locks of java.util.concurrent, by standing in for Unsafe.park(). The
 * stand-in stays, and only passes calls on while sampling is off. Return: false if it cannot.
 */
bool parks_watch(JNIEnv *jni);

/* When sampling was last turned on; 0 while it is off. Context: any. */
uint64_t waits_since(void);

/* For the thread that has waited since `start`. Return: whether the wait is to be recorded, as `sample`. */
bool wait_is_picked(uint64_t start, struct sample *sample);

/* The caller sets the sample's kind, and its lock if it can. It never waits for another thread, but for a safepoint. */
void wait_record(jvmtiEnv *jvmti, JNIEnv *jni, jobject lock, struct sample *sample);
