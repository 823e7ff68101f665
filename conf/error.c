#include <stdarg.h>
#include <stdio.h>

#include "conf/loader.h"

enum {
    ERRORS_PRINTED = 5,
    KEY_SHOWN = 64,
};

static void mask_controls(char *string)
{
    for (; *string; string++)
        if (ascii_is_control(*string))
            *string = '?';
}

void conf_error(struct conf_loader *loader, const char *format, ...)
{
    char buffer[CONF_PATH_MAX + (2 * CONF_WHY_MAX)];
    struct textbuf message = textbuf_in(buffer, sizeof(buffer));
    va_list values;

    loader->errors++;
    if (!loader->reporter)
        return;
    textbuf_format(&message, loader->line ? "%s:%u: " : "%s: ", loader->where, loader->line);
    va_start(values, format);
    (void)vsnprintf(buffer + message.length, sizeof(buffer) - message.length, format, values);
    va_end(values);
    mask_controls(buffer);
    loader->reporter->report(loader->reporter->context, &(struct conf_error){loader->where, loader->line, buffer});
}

void conf_error_unknown(struct conf_loader *loader, struct slice key)
{
    const struct conf_setting *nearest = conf_nearest(key);
    bool is_slip = slice_distance(key, nearest->key) <= 3;
    bool is_word = key.length <= KEY_SHOWN && slice_find(key, " \t:") == key.length && slice_is_utf8(key);

    if (is_slip || (is_word && !loader->after_secret))
        conf_error(loader, "unknown setting \"%.*s\"; did you mean %s?", (int)key.length, key.at, nearest->key);
    else
        conf_error(loader, "unknown setting (not shown, as it may hold a secret); did you mean %s?", nearest->key);
    loader->after_secret |= nearest->kind == CONF_SECRET;
}

static void print_or_count(void *context, const struct conf_error *error)
{
    struct conf_printer *printer = context;

    if (printer->count++ < ERRORS_PRINTED)
        printer->print(error->message);
}

struct conf_reporter conf_printer_start(struct conf_printer *printer, void (*print)(const char *line))
{
    *printer = (struct conf_printer){.print = print};
    return (struct conf_reporter){print_or_count, printer};
}

void conf_printer_finish(const struct conf_printer *printer)
{
    char buffer[96];
    struct textbuf line = textbuf_in(buffer, sizeof(buffer));

    if (printer->count <= ERRORS_PRINTED)
        return;
    textbuf_format(&line, "%u more fault%s in the settings; `ringprof check` lists them all",
                   printer->count - ERRORS_PRINTED, printer->count == ERRORS_PRINTED + 1 ? "" : "s");
    printer->print(buffer);
}
