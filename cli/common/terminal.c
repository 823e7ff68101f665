#include "cli/common/terminal.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/utf8.h"
#include "lib/util/text.h"

#define PROGRESS_DELAY_NS (500 * NS_PER_MS)
#define PROGRESS_STEP_NS (100 * NS_PER_MS)

enum {
    USUAL_COLUMNS = 80,
    USUAL_ROWS = 24,
    FIRST_WIDE_LEAD = 0xe3, /* of U+3000, where East Asian scripts and then emoji begin */
};

static struct {
    uint64_t next; /* when it may be drawn; 0 before the work starts */
    bool shown;
} progress;

bool terminal_is_capable(FILE *out)
{
    const char *kind = getenv("TERM");
    return isatty(fileno(out)) && !(kind && strcmp(kind, "dumb") == 0);
}

struct terminal_size terminal_size(FILE *out)
{
    struct winsize size;
    if (ioctl(fileno(out), TIOCGWINSZ, &size) != 0)
        return (struct terminal_size){SIZE_MAX, SIZE_MAX};
    return (struct terminal_size){size.ws_col ? size.ws_col : USUAL_COLUMNS, size.ws_row ? size.ws_row : USUAL_ROWS};
}

size_t terminal_columns(const char *text, size_t size)
{
    size_t columns = 0;
    for (size_t i = 0; i < size; i++)
        columns += (size_t)!utf8_continues(text[i]) + ((uint8_t)text[i] >= FIRST_WIDE_LEAD);
    return columns;
}

void terminal_write(FILE *out, enum cli_style style, const char *text, size_t size)
{
    static const char *const codes[] = {
        [STYLE_BOLD] = "1", [STYLE_DIM] = "2", [STYLE_WORSE] = "31", [STYLE_BETTER] = "32"};
    const char *refusal = getenv("NO_COLOR");
    bool coloured = style != STYLE_PLAIN && !(refusal && *refusal) && terminal_is_capable(out);
    if (coloured)
        fprintf(out, "\033[%sm", codes[style]);
    fwrite(text, 1, size, out);
    if (coloured)
        fputs("\033[m", out);
}

/* How many bytes fit in `room` columns, ending at a blank if there is one. At least one character does. */
static size_t fitting_length(const char *text, size_t room)
{
    size_t length = 0;
    size_t blank = 0;
    for (size_t used = 0; text[length]; length++) {
        blank = text[length] == ' ' ? length : blank;
        used += terminal_columns(text + length, 1);
        if (used > room && length > 0 && !utf8_continues(text[length]))
            return blank ? blank : length;
    }
    return length;
}

void terminal_print(FILE *out, enum cli_style style, const char *format, ...)
{
    struct buffer safe = {0};
    va_list values;
    va_start(values, format);
    text_format_printable(&safe, format, values);
    va_end(values);

    const char *text = safe.failed ? format : buffer_text(&safe);
    size_t indent = strspn(text, " ");
    size_t columns = terminal_size(out).columns;
    text += indent;
    indent = indent < columns / 2 ? indent : 0;
    do {
        size_t length = fitting_length(text, columns - indent);
        fprintf(out, "%*s", (int)indent, "");
        terminal_write(out, style, text, length);
        fputc('\n', out);
        text += length + strspn(text + length, " ");
    } while (*text);
    buffer_release(&safe);
}

void terminal_progress(double done)
{
    uint64_t now = ring_now();
    if (!progress.next)
        progress.next = terminal_is_capable(stderr) ? now + PROGRESS_DELAY_NS : UINT64_MAX;
    if (now < progress.next)
        return;
    fprintf(stderr, "\rReading: %3.0f%%", 100 * done);
    progress.next = now + PROGRESS_STEP_NS;
    progress.shown = true;
}

void terminal_status(const char *text)
{
    if (!terminal_is_capable(stderr))
        return;
    const size_t room = terminal_size(stderr).columns - 1;
    fprintf(stderr, "\r%.*s\033[K", (int)(strlen(text) < room ? strlen(text) : room), text);
    progress.shown = true;
}

void terminal_progress_clear(void)
{
    if (progress.shown)
        fputs("\r\033[K", stderr);
    progress.shown = false;
}

void terminal_progress_end(void)
{
    terminal_progress_clear();
    progress.next = 0;
}
