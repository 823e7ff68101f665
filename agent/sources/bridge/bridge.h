/* The JFR bridge: runs the JVM's own recorder with the events of jfr.events. See docs/events-and-probes.md. */
#pragma once

#include "agent/sample/source.h"

/* For the agent's thread, while there is no job: whether jfr.events has been acted on. */
bool bridge_is_settled(void);

/* The names of the JVM's JFR events, for `ringprof list`. It never sets Flight Recorder up, which cannot be undone. */
request_handler listing_answer;
