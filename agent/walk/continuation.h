/* The frames of a virtual thread that are frozen on the heap. Internal to the walker. */
#ifndef AGENT_WALK_CONTINUATION_H
#define AGENT_WALK_CONTINUATION_H

#include "agent/walk/segment.h"

/* Whether a return into this blob means that the callers are frozen. */
bool continuation_is_barrier(const struct blob *blob);

/* Finishes a stack that has reached the barrier. */
enum segment_end continuation_walk(struct walk *walk);

#endif
