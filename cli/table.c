#include "cli/table.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "exporter/util/text.h"

enum {
    COLUMNS_MAX = 16,
    /* A longer cell pushes on its own row, and leaves the others narrow. */
    WIDTH_MAX = 56,
};

void cli_table_cell(struct cli_table *table, const char *format, ...)
{
    char *cell = NULL;
    va_list values;

    va_start(values, format);
    int length = vasprintf(&cell, format, values);
    va_end(values);
    if (length < 0) {
        table->cells.failed = true;
        return;
    }
    text_append_printable(&table->cells, cell);
    buffer_append_byte(&table->cells, '\0');
    free(cell);
}

static int count_characters(const char *text)
{
    int count = 0;

    for (; *text; text++)
        count += (*text & 0xc0) != 0x80;
    return count;
}

int cli_table_finish(struct cli_table *table, FILE *out)
{
    const char *cells = buffer_text(&table->cells);
    int error = buffer_status(&table->cells);
    const char *end = error ? cells : cells + table->cells.size;
    size_t columns = strnlen(table->columns, COLUMNS_MAX);
    int widths[COLUMNS_MAX] = {0};
    size_t column = 0;
    int blanks = 0;

    for (const char *cell = cells; cell < end; cell += strlen(cell) + 1, column = (column + 1) % columns) {
        int width = count_characters(cell);

        if (width > widths[column] && width <= WIDTH_MAX)
            widths[column] = width;
    }
    column = 0;
    for (const char *cell = cells; cell < end; cell += strlen(cell) + 1, column = (column + 1) % columns) {
        int spare = widths[column] > count_characters(cell) ? widths[column] - count_characters(cell) : 0;
        bool to_right = table->columns[column] == 'r';

        /* Blanks wait for the next text, so that no line ends with them. */
        blanks += to_right ? spare : 0;
        if (cell[0]) {
            fprintf(out, "%*s%s", blanks, "", cell);
            blanks = 0;
        }
        blanks += to_right ? 2 : spare + 2;
        if (column + 1 == columns) {
            fputc('\n', out);
            blanks = 0;
        }
    }
    buffer_release(&table->cells);
    return error;
}
