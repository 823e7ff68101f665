/* The JFR bridge: runs the JVM's own recorder with the events of jfr.events. See docs/jfr-bridge.md. */
#ifndef AGENT_BRIDGE_BRIDGE_H
#define AGENT_BRIDGE_BRIDGE_H

#include "agent/core/source.h"

extern const struct source bridge_source;

/* For the agent's thread, while there is no errand: whether jfr.events has been acted on. */
bool bridge_is_settled(void);

#endif
