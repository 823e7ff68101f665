/* Wall samples: where each Java thread is, whether it runs or waits. */
#pragma once

#include "agent/main/source.h"

extern const struct source wall_source;
