/* The JVM's events: safepoints, collections and the other groups of the setting `events`. */
#pragma once

#include "agent/main/source.h"

extern const struct source events_source;
