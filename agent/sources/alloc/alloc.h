/* Allocation samples. They feed the live heap too. */
#pragma once

#include "agent/main/source.h"

enum {
    ALLOC_FIRST_JDK = 11,
};

extern const struct source alloc_source;
