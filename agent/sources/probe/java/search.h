/* Finding loaded Java methods by a pattern, for `ringprof list`. */
#pragma once

#include "agent/sample/source.h"

/* For RING_REQUEST_JAVA_METHODS. */
request_handler java_search_answer;
