/* The names of the JVM's JFR events, for `ringprof list`. It never sets Flight Recorder up, which cannot be undone. */
#pragma once

#include "agent/sample/source.h"

request_handler listing_answer;
