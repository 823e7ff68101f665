/* The probes that the kernel counts: perf events, tracepoints, breakpoints and native functions. */
#ifndef AGENT_PROBE_COUNTED_H
#define AGENT_PROBE_COUNTED_H

#include "agent/probe/probe.h"

extern const struct probe_kind counted_probe_kind;

#endif
