/* Reads what came before a period's baseline, in which a cause may have begun. */
#pragma once

#include "cli/common/selection.h"
#include "lib/analysis/causes.h"

/*
 * Adds the half hour before `until`, and glimpses of the day before that. It changes the selection's period.
 * Return: as selection_read().
 */
int look_back(struct selection *selection, int64_t until, struct inquiry *inquiry);

/* Adds `period`, as long a time before it, and what look_back() does before that. */
int look_at_end(struct selection *selection, struct stretch period, struct inquiry *inquiry);
