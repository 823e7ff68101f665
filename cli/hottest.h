/* The methods that used the most CPU in some windows. */
#ifndef RINGPROF_CLI_HOTTEST_H
#define RINGPROF_CLI_HOTTEST_H

#include <stddef.h>
#include <stdio.h>

/*
 * Reads the .jfr.zst or .jfr files and prints a table of at most `rows` methods, or a line that says that they hold
 * no CPU samples. A damaged file is named on stderr and skipped.
 * Return: 0, or a negative errno.
 */
int hottest_print_files(FILE *out, const char *const *paths, size_t path_count, size_t rows);

#endif
