/* The names of the JVM's JFR events, for `ringprof list`. It never sets Flight Recorder up, which cannot be undone. */
#ifndef AGENT_BRIDGE_LISTING_H
#define AGENT_BRIDGE_LISTING_H

#include "agent/core/requests.h"

request_handler listing_answer;

#endif
