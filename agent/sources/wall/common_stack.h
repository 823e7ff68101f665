/* Waiting threads share few stacks, and a sample that names its stack takes a fraction of the room in the rings. */
#pragma once

#include "agent/walk/scratch.h"

/* Return: the name of the scratch's stack if that has been seen lately, or else 0. Context: the agent's thread. */
ring_ref common_stack(struct scratch *scratch, uint64_t now);
