/* The stack of a virtual thread that has no carrier, all of which is frozen. Context: as for heap.h. */
#pragma once

#include "agent/walk/scratch.h"

/*
 * walk_unmounted() - fill the empty stack from `chunk` and its parents. Unless `preempted`, the thread has yielded.
 * The caller must find out whether the thread ran or moved meanwhile.
 * Return: a digest of the frames and of the innermost ones' raw words, or 0 if they are no whole stack.
 */
uint64_t walk_unmounted(struct scratch *scratch, uintptr_t chunk, bool preempted);

/* Whether a method of that class, whose name starts so, is among the JDK's frames that lead to the yield. */
bool unmounted_is_in(const struct scratch *scratch, const char *holder, const char *prefix);
