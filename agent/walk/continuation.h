/*
 * Virtual threads. The stack of one starts at Continuation.enter, whether that frame is on the carrier or frozen on the
 * heap, and has none of the carrier's frames.
 */
#pragma once

#include <jni.h>

#include "agent/walk/segment.h"

/*
 * continuation_start() - call after walk_start(). Unless it turns all this on, a stack with frozen frames ends in a
 * mark. Return: false if this JVM has virtual threads, and their layout was not understood.
 */
bool continuation_start(JNIEnv *jni);

/* The rest is internal to the walker. */

/* Notes in `walk` whether the thread is carrying a virtual one. */
void continuation_begin(struct walk *walk);

/* Notes in the scratch which virtual thread the finished stack belongs to, if any. */
void continuation_end(const struct walk *walk);

/*
 * continuation_walk_transit() - finish the stack if the JVM is freezing, thawing or unwinding it.
 * `frame` is the innermost in generated code, if that is known. Return: false, having added nothing, if it is not.
 */
bool continuation_walk_transit(struct walk *walk, struct registers frame, uintptr_t anchor_sp);

/*
 * continuation_walk_past_gap() - finish a virtual thread's stack with `mark` and whatever frames are frozen.
 * Its carrier's stack is strewn with other threads' old frames, so it must not be searched. Return: false if it is
 * none.
 */
bool continuation_walk_past_gap(struct walk *walk, enum ring_mark mark);

/* Whether a return into this blob means that the callers are frozen. */
bool continuation_is_barrier(const struct blob *blob);

/* Finishes a stack whose next frame is the barrier or the carrier's. Return: SEGMENT_FAILED if it cannot be that. */
enum segment_end continuation_walk(struct walk *walk, struct registers frame);
