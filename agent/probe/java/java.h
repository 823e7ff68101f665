/* Probes of Java methods. */
#ifndef AGENT_PROBE_JAVA_JAVA_H
#define AGENT_PROBE_JAVA_JAVA_H

#include "agent/probe/probe.h"

extern const struct probe_kind java_probe_kind;

#endif
