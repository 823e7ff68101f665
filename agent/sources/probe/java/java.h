/* Probes of Java methods. */
#pragma once

#include "agent/sources/probe/common/probe.h"

extern const struct probe_kind java_probe_kind;
