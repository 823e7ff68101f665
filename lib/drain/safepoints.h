/* The agent writes one record for each safepoint. The rest of what a reader needs is worked out here. */
#pragma once

#include "lib/window/window.h"

/*
 * Gives each jdk.SafepointBegin the JDK's other events of a safepoint. Where the CPU samples show who kept a slow one
 * waiting, it also gets that thread and its stack. Call it once, while the samples are unrounded and in order of time.
 */
void safepoints_explain(struct window *window);
