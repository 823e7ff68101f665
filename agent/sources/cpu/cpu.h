/* CPU samples. */
#pragma once

#include "agent/main/source.h"

extern const struct source cpu_source;

/* The CPU time between a thread's samples now; 0 while the source is off. Context: any. */
uint64_t cpu_period(void);
