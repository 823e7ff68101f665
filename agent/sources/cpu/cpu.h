/* CPU samples. */
#pragma once

#include "agent/sample/source.h"

/* The CPU time between a thread's samples now; 0 while the source is off. Context: any. */
uint64_t cpu_period(void);
