/* The ledger of one span or trace. */
#ifndef RINGPROF_CLI_EXPLAIN_SPAN_H
#define RINGPROF_CLI_EXPLAIN_SPAN_H

#include "cli/explain/ledger.h"
#include "cli/selection.h"

/*
 * Narrows the selection to the time from its first sample to its last, and reads that. Only the pauses of JVMs that
 * took part are counted. Return: as selection_read().
 */
int span_read(struct selection *selection, struct ledger *ledger);

#endif
