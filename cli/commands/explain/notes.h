/* What explain says beside its causes. Each buffer gets lines that end with a NUL. */
#pragma once

#include "lib/analysis/ledger.h"

/* What is missing from the period, and so could not be seen. */
void notes_on_limits(struct buffer *lines, const struct ledger *ledger, size_t damaged_windows);

/* The figure of each thing that was looked at. */
void notes_on_figures(struct buffer *lines, const struct ledger *ledger);

#define FOR_EACH_LINE(line, lines) for (const char *(line) = buffer_text(lines); *(line); (line) += strlen(line) + 1)
