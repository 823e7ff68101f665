/* The OTLP headers. No message here quotes any part of them: a name may be half of a mistyped token. */
#include <stdlib.h>
#include <string.h>

#include "conf/loader.h"

static bool is_header_name(struct span name)
{
    for (size_t i = 0; i < name.length; i++) {
        char c = name.at[i];

        if (!ascii_is_letter(c) && !ascii_is_digit(c) && (c == '\0' || !strchr("!#$%&'*+-.^_`|~", c)))
            return false;
    }
    return name.length > 0;
}

/* Only the sender knows these. */
static bool describes_body(struct span name)
{
    return span_is(name, "content-type") || span_is(name, "content-length") || span_is(name, "content-encoding") ||
           span_is(name, "transfer-encoding");
}

const char *conf_next_header(const struct conf_headers *headers, const char *previous)
{
    const char *next = previous ? previous + strlen(previous) + 1 : headers->lines;

    return next < headers->lines + headers->length ? next : NULL;
}

static void remove_header(struct conf_headers *headers, struct span name)
{
    for (size_t at = 0; at < headers->length; at += strlen(headers->lines + at) + 1) {
        char *line = headers->lines + at;
        size_t size = strlen(line) + 1;

        if (span_equals(name, (struct span){line, strcspn(line, ":")})) {
            headers->length -= size;
            memmove(line, line + size, headers->length - at);
            return;
        }
    }
}

static bool add_header(struct conf_headers *headers, struct span name, struct span value, struct phrase *why)
{
    if (!is_header_name(name))
        return phrase_refuse(why, "a header's name holds a character that HTTP forbids; write name=value");
    if (span_has_control(value))
        return phrase_refuse(why, "a header holds a newline or another control character; take that out");
    if (describes_body(name))
        return true;
    remove_header(headers, name);

    size_t room = sizeof(headers->lines) - headers->length;
    if (name.length + value.length + sizeof(": ") > room)
        return phrase_refuse(why, "all headers together are over %zuKiB; leave some out",
                             sizeof(headers->lines) / 1024);
    struct phrase line = phrase_in(headers->lines + headers->length, room);
    phrase_format(&line, "%.*s: %.*s", (int)name.length, name.at, (int)value.length, value.at);
    headers->length += line.length + 1;
    return true;
}

bool conf_parse_headers(struct span text, struct conf_headers *headers, struct phrase *why)
{
    struct {
        struct conf_headers headers;
        char value[CONF_HEADERS_MAX];
    } *scratch = calloc(1, sizeof(*scratch));
    struct span name;
    struct span encoded;
    bool valid = true;

    if (!scratch)
        return phrase_refuse(why, "there is no memory to read it");
    if (span_has_control(text))
        valid = phrase_refuse(why, "it holds a newline or another control character; join headers by commas");
    for (int found; valid && (found = conf_take_pair(&text, ",", &name, &encoded)) != 0;) {
        struct phrase value = phrase_in(scratch->value, sizeof(scratch->value));

        if (found < 0)
            valid = phrase_refuse(why, "an item is not name=value; write it so, and a comma in a value as %%2C");
        else if (!conf_percent_decode(encoded, &value))
            valid = phrase_refuse(why, "a %% lacks its two hex digits; write a percent sign as %%25");
        else
            valid = add_header(headers ? headers : &scratch->headers, name, (struct span){value.at, value.length}, why);
    }
    free(scratch);
    return valid;
}

static void read_header_line(struct conf_loader *loader, struct span line, void *context)
{
    char buffer[CONF_WHY_MAX];
    struct phrase why = phrase_in(buffer, sizeof(buffer));
    size_t separator = span_find(line, ":=");
    bool valid = false;

    if (separator == line.length)
        phrase_format(&why, "it names no header; write it as Name: value");
    else if (line.at[separator] == '=')
        valid = conf_parse_headers(line, NULL, &why) && conf_parse_headers(line, context, &why);
    else
        valid = add_header(context, span_trim((struct span){line.at, separator}),
                           span_trim(span_after(line, separator + 1)), &why);
    if (!valid)
        conf_fault(loader, "the line is ignored: %s", buffer);
}

unsigned conf_add_headers_file(struct conf_headers *headers, const char *path, const struct conf_reporter *reporter)
{
    struct conf_loader loader = {.reporter = reporter};

    if (path[0])
        conf_visit_lines(&loader, path, false, read_header_line, headers);
    return loader.faults;
}
