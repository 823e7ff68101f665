/* Finding loaded Java methods by a pattern, for `ringprof list`. */
#ifndef AGENT_PROBE_JAVA_SEARCH_H
#define AGENT_PROBE_JAVA_SEARCH_H

#include "agent/core/requests.h"

/* For RING_REQUEST_JAVA_METHODS. */
request_handler java_search_answer;

#endif
