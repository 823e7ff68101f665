/* Finding the method whose CPU time grew, apart from all growing alike because the machine gave more. */
#pragma once

#include "lib/analysis/ledger.h"

/* How many more cores the method used than the rest of the code accounts for; 0 if that may be noise. */
double hot_code_excess(const struct ledger *before, const struct ledger *period, const char *method);
