/* The frames of a virtual thread that are still frozen on the heap. Internal to the walker. */
#pragma once

#include "agent/walk/frozen_layout.h"

/*
 * frozen_add() - add all the frozen frames, as far as there is room.
 * Return: FRAME_INVALID, having added nothing, if there are none or any check fails.
 */
enum frame_result frozen_add(struct scratch *scratch, uintptr_t java_thread);

/* The same from a given chunk, but it neither watches for collections nor takes frames back. */
enum frame_result frozen_add_chunks(struct scratch *scratch, uintptr_t first);

/* Whether the frame's method is of that class, and has a name that starts so. */
bool frame_is_of(const struct scratch *scratch, ring_ref frame, const char *holder, const char *prefix);

/* Whether the stack's last frame is Continuation.enter, with which every virtual thread starts. */
bool stack_ends_in_enter(const struct scratch *scratch);

/* Whether this word of the stack is the frame that calls for a freeze. */
bool stack_word_is_yield(const struct scratch *scratch, uint32_t index);
