/* The table of what used the most. */
#pragma once

#include <stddef.h>
#include <stdio.h>

#include "cli/common/units.h"
#include "lib/analysis/tally.h"

/* Prints the first `rows` of a sorted tally; by self, only those that have any. Return: 0 or -ENOMEM. */
int hottest_print(FILE *out, const struct tally *tally, enum unit unit, bool by_total, size_t rows);
