/* Noticing that the JVM is crashing, and staying out of a service that the agent seems to crash. */
#pragma once

#include "conf/conf.h"

/* Looks for this user's and service's note in ring.dir, and says so if it keeps the agent off. */
bool crash_note_forbids(const struct conf *conf);

/* To be called once the JVM's own signal handlers are in place, and before the guard is. */
void crash_watch(void);
