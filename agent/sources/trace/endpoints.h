/* The application's requests, as ringprof-otel.jar tells of their ends. */
#pragma once

#include <jni.h>
#include <stdbool.h>
#include <stdint.h>

/* ThreadContext.ended(). The ids are the words of a struct ring_link. Context: any Java thread; it never waits. */
void JNICALL endpoints_count(JNIEnv *jni, jclass class, jstring name, jlong trace_first, jlong trace_last, jlong span,
                             jlong thread_id, jlong duration);

/* Turning them off writes what is held. */
void endpoints_enable(bool on);

/* As in struct source. */
uint64_t endpoints_tend(uint64_t now);
