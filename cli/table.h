/* A table for the terminal, in aligned columns. */
#ifndef RINGPROF_CLI_TABLE_H
#define RINGPROF_CLI_TABLE_H

#include <stdio.h>

#include "exporter/util/buffer.h"

/* Start with {.columns = "llr"}: a letter for each of up to 16 columns, for left or right alignment. */
struct cli_table {
    const char *columns;
    struct buffer cells;
};

/* Adds the next cell, row by row; the headings are the first row. Any text is safe. */
__attribute__((format(printf, 2, 3))) void cli_table_cell(struct cli_table *table, const char *format, ...);

/* Prints the table and releases it. Return: 0, or -ENOMEM. */
int cli_table_finish(struct cli_table *table, FILE *out);

#endif
