/* The live heap: sampled objects, followed through weak references until they are collected. */
#pragma once

#include <jni.h>

#include "agent/sample/sample.h"
#include "agent/sample/source.h"

/* By default it is on only where it cannot harm. */
bool live_is_wanted(const struct conf *conf);

/* An object that is to be followed. */
struct live_candidate {
    jweak object; /* NULL if it is not */
    uint64_t bytes;
};

/* Decides about a sampled object that stands for `bytes`. It may wait for a safepoint. */
struct live_candidate live_consider(JNIEnv *jni, jobject object, uint64_t bytes);

/* Takes the candidate's reference over, unless it returns false. The stack is the scratch's. */
bool live_follow(struct live_candidate candidate, const struct scratch *scratch, const struct sample *sample);
