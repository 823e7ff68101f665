/* Waits for monitors and for the locks of java.util.concurrent. */
#ifndef AGENT_LOCK_LOCK_H
#define AGENT_LOCK_LOCK_H

#include "agent/core/source.h"

extern const struct source lock_source;

#endif
