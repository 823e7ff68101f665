/* What only a terminal gets: colour, lines that fit, and progress. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

enum cli_style {
    STYLE_PLAIN = 0,
    STYLE_BOLD,
    STYLE_DIM,
    STYLE_WORSE,
    STYLE_BETTER,
};

struct terminal_size {
    size_t columns, rows;
};

/* Whether `out` is a terminal that obeys escapes. */
bool terminal_is_capable(FILE *out);

/* Both are SIZE_MAX unless `out` is a terminal. */
struct terminal_size terminal_size(FILE *out);

/* The columns that `size` bytes of UTF-8 take. It errs on the wide side. */
size_t terminal_columns(const char *text, size_t size);

/* Writes text that is already safe, in colour if `out` is a terminal and NO_COLOR is not set. */
void terminal_write(FILE *out, enum cli_style style, const char *text, size_t size);

/* Prints a line of any text, made safe, and wrapped on a terminal. Its leading blanks indent all of it. */
__attribute__((format(printf, 3, 4))) void terminal_print(FILE *out, enum cli_style style, const char *format, ...);

/* Shows a share from 0 to 1 on stderr, if that is a terminal and the work has lasted half a second. */
void terminal_progress(double done);

/* Shows a line of safe text in the same place, if stderr is a terminal. */
void terminal_status(const char *text);

/* Removes it. Call this before writing anything else. */
void terminal_progress_clear(void);

/* The same, and the next terminal_progress() is of new work. */
void terminal_progress_end(void);
