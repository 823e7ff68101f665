/* Trace links: giving the jar in otel/ a class through which to say which span is current. */
#pragma once

#include "agent/main/source.h"

extern const struct source trace_source;
