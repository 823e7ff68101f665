/* A table for the terminal, in aligned columns. */
#pragma once

#include <stdio.h>

#include "cli/common/terminal.h"
#include "lib/util/buffer.h"

/* Start with {.columns = "llr"}: a letter for each of up to 16 columns, for left or right alignment. */
struct cli_table {
    const char *columns;
    bool fit;             /* on a terminal, the last column loses its start rather than wrap */
    enum cli_style style; /* of the cells that are added next */
    struct buffer cells;  /* each is its style, its text and a NUL */
};

/* Adds the next cell, row by row; the headings are the first row. Any text is safe. */
__attribute__((format(printf, 2, 3))) void cli_table_cell(struct cli_table *table, const char *format, ...);

/* Adds a bold row, from headings with a comma between each two. */
void cli_table_headings(struct cli_table *table, const char *headings);

/* Prints the table and releases it. Return: 0, or -ENOMEM. */
int cli_table_finish(struct cli_table *table, FILE *out);
