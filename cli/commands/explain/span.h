/* The samples of one span or trace. */
#pragma once

#include "cli/common/selection.h"
#include "lib/analysis/causes.h"

/*
 * Narrows the selection to the time from its first sample to its last, and reads that. Only the pauses of JVMs that
 * took part are counted. Return: as selection_read().
 */
int span_read(struct selection *selection, struct inquiry *inquiry);
