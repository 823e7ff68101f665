/* Which waits become samples. */
#pragma once

#include <jvmti.h>

#include "conf/conf.h"
#include "ring/records.h"

/* NULL turns sampling off. */
void waits_configure(const struct conf_throttle *wanted);

/* When sampling was last turned on; 0 while it is off. Context: any. */
uint64_t waits_since(void);

/* For the thread that has waited since `start`, for `lock`. It never waits for another thread, but for a safepoint. */
void wait_ended(jvmtiEnv *jvmti, JNIEnv *jni, enum ring_sample_kind kind, jobject lock, uint64_t start);
