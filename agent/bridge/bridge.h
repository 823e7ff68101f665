/* The JFR bridge: runs the JVM's own recorder with the events of jfr.events. See docs/jfr-bridge.md. */
#ifndef AGENT_BRIDGE_BRIDGE_H
#define AGENT_BRIDGE_BRIDGE_H

#include "agent/core/source.h"

extern const struct source bridge_source;

#endif
