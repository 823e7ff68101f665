/* Trace links: giving the jar in otel/ a class through which to say which span is current. */
#ifndef AGENT_TRACE_TRACE_H
#define AGENT_TRACE_TRACE_H

#include "agent/core/source.h"

extern const struct source trace_source;

#endif
