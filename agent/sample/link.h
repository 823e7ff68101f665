/* Finding the span that a sampled thread is in. */
#pragma once

#include <jni.h>

#include "agent/jvm/threads/thread.h"
#include "agent/walk/scratch.h"

/* Learns where threads keep their contexts: `own` is the ThreadLocal, and `class` that of its values. */
void links_learn(JNIEnv *jni, jclass class, jobject own);

void links_enable(bool on);

/* As link_capture(), for the VirtualThread at that address. The caller must find out whether it ran or moved. */
void link_capture_unmounted(struct scratch *scratch, uintptr_t thread);

/*
 * link_capture() - give the stack that has just been walked its thread's link, if there is one. `thread` may be NULL.
 * The caller is that thread, or makes sure afterwards that it has not run since before the walk.
 * Context: signal handler.
 */
void link_capture(struct scratch *scratch, const struct thread *thread);

/* Remembers, for the next several thousand traces, that this one has a sample. Context: signal handler. */
void link_note_sampled(const struct ring_link *link);

/* Whether its trace has a sample. Over all traces, it says yes at most twice for each sample. */
bool link_claim_sampled(const struct ring_link *link);
