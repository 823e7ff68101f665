/* The table of what used the most. */
#pragma once

#include <stddef.h>
#include <stdio.h>

#include "cli/common/units.h"
#include "lib/analysis/tally.h"

/* Prints the first `rows` of a sorted tally; by self, only those that have any. Return: 0 or -ENOMEM. */
int hottest_print(FILE *out, const struct tally *tally, enum unit unit, bool by_total, size_t rows);

/*
 * Reads the .jfr.zst or .jfr files and prints a table of at most `rows` methods, or a line that says that they hold
 * no CPU samples. A damaged file is named on stderr and skipped.
 * Return: 0, or a negative errno.
 */
int hottest_print_files(FILE *out, const char *const *paths, size_t path_count, size_t rows);
