/*
 * The settings in force, for other processes. This is a stored format:
 *
 *     ringprof-settings 1
 *     LEVEL[:LINE] KEY=VALUE
 *     first-servers HASH HASH HASH
 *
 * A value runs to the end of its line, unquoted. A reader skips each line that it does not understand.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "conf/quantity.h"
#include "conf/value.h"

static const char heading[] = "ringprof-settings ";
static const char first_servers[] = "first-servers";

static const char *const level_names[] = {
    [CONF_LEVEL_DEFAULT] = "default",   [CONF_LEVEL_FILE] = "file",     [CONF_LEVEL_OTEL] = "otel",
    [CONF_LEVEL_VARIABLE] = "variable", [CONF_LEVEL_OPTION] = "option", [CONF_LEVEL_OVERRIDE] = "override",
};

const char *conf_level_name(enum conf_level level)
{
    return level_names[level];
}

static int write_rows(const struct conf *conf, char *text, size_t size, bool all)
{
    struct textbuf out = textbuf_in(text, size);
    textbuf_format(&out, "%s1\n", heading);
    for (size_t i = 0; i < conf_setting_count; i++) {
        const struct conf_setting *setting = &conf_settings[i];

        if (setting->agent_only && !all)
            continue;
        textbuf_add(&out, slice_of(level_names[conf->origins[i].level]));
        if (conf->origins[i].level == CONF_LEVEL_FILE)
            textbuf_format(&out, ":%u", conf->origins[i].detail);
        textbuf_format(&out, " %s=", setting->key);
        conf_format_value(setting, conf_value(conf, setting), &out);
        textbuf_add_char(&out, '\n');
    }
    if (conf_sends_any(conf)) {
        textbuf_add(&out, slice_of(first_servers));
        for (enum conf_signal signal = 0; signal < CONF_SIGNAL_COUNT; signal++)
            textbuf_format(&out, " %" PRIx64, conf->otlp.first_servers[signal]);
        textbuf_add_char(&out, '\n');
    }
    return out.overflowed ? -ENOSPC : (int)out.length;
}

int conf_write(const struct conf *conf, char *text, size_t size)
{
    if (size == 0)
        return -ENOSPC;

    const int length = write_rows(conf, text, size, true);

    return length >= 0 ? length : write_rows(conf, text, size, false);
}

/* A level that a later release added still means that the user chose the value. */
static struct conf_origin read_origin(struct slice text)
{
    struct conf_origin origin = {.level = CONF_LEVEL_DEFAULT};
    struct slice name = slice_take(&text, ":");
    uint64_t line = 0;

    while (origin.level < CONF_LEVEL_OVERRIDE && !slice_is(name, level_names[origin.level]))
        origin.level++;
    if (origin.level == CONF_LEVEL_FILE && quantity_parse(QUANTITY_NUMBER, text, &line) == 0)
        origin.detail = (uint32_t)line;
    return origin;
}

static void read_first_servers(struct conf *conf, struct slice text)
{
    for (enum conf_signal signal = 0; signal < CONF_SIGNAL_COUNT; signal++) {
        char buffer[17];
        struct textbuf digits = textbuf_in(buffer, sizeof(buffer));

        textbuf_add(&digits, slice_take(&text, " "));
        conf->otlp.first_servers[signal] = strtoull(buffer, NULL, 16);
    }
}

int conf_read(struct conf *conf, const char *text, size_t length)
{
    struct slice rest = {text, strnlen(text, length)};
    char buffer[1];
    struct textbuf why = textbuf_in(buffer, sizeof(buffer));

    conf_defaults(conf);
    if (!slice_take_prefix(&rest, heading))
        return -EINVAL;
    slice_take(&rest, "\n");

    /* A last line with no end was cut short, and so may its value be. */
    while (slice_find(rest, "\n") < rest.length) {
        struct slice line = slice_take(&rest, "\n");
        const struct slice first = slice_take(&line, " ");

        if (slice_is(first, first_servers)) {
            read_first_servers(conf, line);
            continue;
        }

        struct conf_origin origin = read_origin(first);
        const struct conf_setting *setting = conf_find(slice_take(&line, "="));

        if (setting && conf_parse_value(setting, line, &conf_plain_syntax, conf_field(conf, setting), &why))
            conf->origins[conf_row(setting)] = origin;
    }
    return 0;
}
