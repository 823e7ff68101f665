/* The JVM's events: safepoints, collections and the other groups of the setting `events`. */
#ifndef AGENT_EVENTS_EVENTS_H
#define AGENT_EVENTS_EVENTS_H

#include "agent/core/source.h"

extern const struct source events_source;

#endif
