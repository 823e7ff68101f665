/* Allocation samples. They feed the live heap too. */
#ifndef AGENT_ALLOC_ALLOC_H
#define AGENT_ALLOC_ALLOC_H

#include "agent/core/source.h"

enum {
    ALLOC_FIRST_JDK = 11,
};

extern const struct source alloc_source;

#endif
