/*
 * The settings in force, for other processes. This is a stored format:
 *
 *     ringprof-settings 1
 *     SOURCE[:LINE] KEY=VALUE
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

static const char *const source_names[] = {
    [CONF_SOURCE_DEFAULT] = "default",   [CONF_SOURCE_FILE] = "file",     [CONF_SOURCE_OTEL] = "otel",
    [CONF_SOURCE_VARIABLE] = "variable", [CONF_SOURCE_OPTION] = "option", [CONF_SOURCE_OVERRIDE] = "override",
};

const char *conf_source_name(enum conf_source source)
{
    return source_names[source];
}

static int write_rows(const struct conf *conf, char *text, size_t size, bool all)
{
    struct phrase out = phrase_in(text, size);
    phrase_format(&out, "%s1\n", heading);
    for (size_t i = 0; i < conf_setting_count; i++) {
        const struct conf_setting *setting = &conf_settings[i];

        if (setting->agent_only && !all)
            continue;
        phrase_add(&out, span_of(source_names[conf->origins[i].source]));
        if (conf->origins[i].source == CONF_SOURCE_FILE)
            phrase_format(&out, ":%u", conf->origins[i].detail);
        phrase_format(&out, " %s=", setting->key);
        conf_format_value(setting, conf_value(conf, setting), &out);
        phrase_add_char(&out, '\n');
    }
    if (conf_sends_any(conf)) {
        phrase_add(&out, span_of(first_servers));
        for (enum conf_signal signal = 0; signal < CONF_SIGNAL_COUNT; signal++)
            phrase_format(&out, " %" PRIx64, conf->otlp.first_servers[signal]);
        phrase_add_char(&out, '\n');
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

/* A source that a later release added still means that the user chose the value. */
static struct conf_origin read_origin(struct span text)
{
    struct conf_origin origin = {.source = CONF_SOURCE_DEFAULT};
    struct span name = span_take(&text, ":");
    uint64_t line = 0;

    while (origin.source < CONF_SOURCE_OVERRIDE && !span_is(name, source_names[origin.source]))
        origin.source++;
    if (origin.source == CONF_SOURCE_FILE && quantity_parse(QUANTITY_NUMBER, text, &line) == 0)
        origin.detail = (uint32_t)line;
    return origin;
}

static void read_first_servers(struct conf *conf, struct span text)
{
    for (enum conf_signal signal = 0; signal < CONF_SIGNAL_COUNT; signal++) {
        char buffer[17];
        struct phrase digits = phrase_in(buffer, sizeof(buffer));

        phrase_add(&digits, span_take(&text, " "));
        conf->otlp.first_servers[signal] = strtoull(buffer, NULL, 16);
    }
}

int conf_read(struct conf *conf, const char *text, size_t length)
{
    struct span rest = {text, strnlen(text, length)};
    char buffer[1];
    struct phrase why = phrase_in(buffer, sizeof(buffer));

    conf_defaults(conf);
    if (!span_take_prefix(&rest, heading))
        return -EINVAL;
    span_take(&rest, "\n");

    /* A last line with no end was cut short, and so may its value be. */
    while (span_find(rest, "\n") < rest.length) {
        struct span line = span_take(&rest, "\n");
        const struct span first = span_take(&line, " ");

        if (span_is(first, first_servers)) {
            read_first_servers(conf, line);
            continue;
        }

        struct conf_origin origin = read_origin(first);
        const struct conf_setting *setting = conf_find(span_take(&line, "="));

        if (setting && conf_parse_value(setting, line, &conf_plain_syntax, conf_field(conf, setting), &why))
            conf->origins[conf_row(setting)] = origin;
    }
    return 0;
}
