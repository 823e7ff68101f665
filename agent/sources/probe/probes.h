/* The source that keeps the set of probes as the settings say. */
#pragma once

#include "agent/sample/source.h"

request_handler probe_answer_try;
