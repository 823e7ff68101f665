/* The probes that the kernel counts: perf events, tracepoints, breakpoints and native functions. */
#pragma once

#include "agent/sources/probe/common/probe.h"

extern const struct probe_kind counted_probe_kind;
