#include "cli/common/table.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/utf8.h"
#include "lib/util/text.h"

enum {
    COLUMNS_MAX = 16,
    /* A longer cell pushes on its own row, and leaves the others narrow. */
    WIDTH_MAX = 56,
};

void cli_table_cell(struct cli_table *table, const char *format, ...)
{
    va_list values;

    buffer_append_byte(&table->cells, (uint8_t)('0' + table->style));
    va_start(values, format);
    text_format_printable(&table->cells, format, values);
    va_end(values);
    buffer_append_byte(&table->cells, '\0');
}

void cli_table_headings(struct cli_table *table, const char *headings)
{
    table->style = STYLE_BOLD;
    for (const char *at = headings; *at; at += strspn(at, ",")) {
        int length = (int)strcspn(at, ",");

        cli_table_cell(table, "%.*s", length, at);
        at += length;
    }
    table->style = STYLE_PLAIN;
}

static size_t width_of(const char *text)
{
    return terminal_columns(text, strlen(text));
}

/* The end of a name says the most. */
static void write_within(FILE *out, enum cli_style style, const char *text, size_t room)
{
    static const char cut[] = "...";
    size_t width = width_of(text);

    if (width > room && room > strlen(cut)) {
        terminal_write(out, style, cut, strlen(cut));
        while (width + strlen(cut) > room || utf8_continues(*text))
            width -= terminal_columns(text++, 1);
    }
    terminal_write(out, style, text, strlen(text));
}

int cli_table_finish(struct cli_table *table, FILE *out)
{
    const char *cells = buffer_text(&table->cells);
    int error = buffer_status(&table->cells);
    const char *end = error ? cells : cells + table->cells.size;
    size_t columns = strnlen(table->columns, COLUMNS_MAX);
    size_t screen = table->fit ? terminal_size(out).columns : SIZE_MAX;
    size_t widths[COLUMNS_MAX] = {0};
    size_t column = 0;
    size_t blanks = 0;
    size_t used = 0;

    for (const char *cell = cells; cell < end; cell += strlen(cell) + 1, column = (column + 1) % columns) {
        size_t width = width_of(cell + 1);

        if (width > widths[column] && width <= WIDTH_MAX)
            widths[column] = width;
    }
    column = 0;
    for (const char *cell = cells; cell < end; cell += strlen(cell) + 1, column = (column + 1) % columns) {
        size_t width = width_of(cell + 1);
        size_t spare = widths[column] > width ? widths[column] - width : 0;
        bool to_right = table->columns[column] == 'r';
        bool is_last = column + 1 == columns;

        /* Blanks wait for the next text, so that no line ends with them. */
        blanks += to_right ? spare : 0;
        if (cell[1]) {
            fprintf(out, "%*s", (int)blanks, "");
            used += blanks;
            write_within(out, (enum cli_style)(cell[0] - '0'), cell + 1,
                         is_last && used < screen ? screen - used : SIZE_MAX);
            used += width;
            blanks = 0;
        }
        blanks += to_right ? 2 : spare + 2;
        if (is_last) {
            fputc('\n', out);
            blanks = used = 0;
        }
    }
    buffer_release(&table->cells);
    return error;
}
