/*
 * Fetching what a walk will need before it needs it. Between samples the processor's caches forget all of it, and a
 * walk learns each address only from the last, so it would wait for one miss after another. Here the misses of all
 * frames overlap. These are hints: a wrong guess costs time and nothing else. Context: signal handler.
 */
#pragma once

#include "agent/walk/scratch.h"

/* For the Java frames in a part of a stack. */
void prefetch_frames(uintptr_t low, uintptr_t high);

/* For naming the methods of a compiled frame. */
void prefetch_scopes(const struct scope *scopes, uint32_t count);
