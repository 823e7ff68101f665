/* The names of the JVM's JFR events, for `ringprof list`. It never sets Flight Recorder up, which cannot be undone. */
#pragma once

#include "agent/main/requests.h"

request_handler listing_answer;
