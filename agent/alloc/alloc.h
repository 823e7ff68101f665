/* Allocation samples, and the live heap that is made of those that survive. */
#ifndef AGENT_ALLOC_ALLOC_H
#define AGENT_ALLOC_ALLOC_H

#include "agent/core/source.h"

extern const struct source alloc_source;

#endif
