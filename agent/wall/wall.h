/* Wall samples: where each Java thread is, whether it runs or waits. */
#ifndef AGENT_WALL_WALL_H
#define AGENT_WALL_WALL_H

#include "agent/core/source.h"

extern const struct source wall_source;

#endif
