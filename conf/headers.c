/* The OTLP headers. No message here quotes any part of them: a name may be half of a mistyped token. */
#include <stdlib.h>
#include <string.h>

#include "conf/loader.h"

static bool is_header_name(struct slice name)
{
    for (size_t i = 0; i < name.length; i++) {
        char c = name.at[i];

        if (!ascii_is_letter(c) && !ascii_is_digit(c) && (c == '\0' || !strchr("!#$%&'*+-.^_`|~", c)))
            return false;
    }
    return name.length > 0;
}

/* Only the sender knows these. */
static bool describes_body(struct slice name)
{
    return slice_is(name, "content-type") || slice_is(name, "content-length") || slice_is(name, "content-encoding") ||
           slice_is(name, "transfer-encoding");
}

const char *conf_next_header(const struct conf_headers *headers, const char *previous)
{
    const char *next = previous ? previous + strlen(previous) + 1 : headers->lines;

    return next < headers->lines + headers->length ? next : NULL;
}

static void remove_header(struct conf_headers *headers, struct slice name)
{
    for (size_t at = 0; at < headers->length; at += strlen(headers->lines + at) + 1) {
        char *line = headers->lines + at;
        size_t size = strlen(line) + 1;

        if (slice_equals(name, (struct slice){line, strcspn(line, ":")})) {
            headers->length -= size;
            memmove(line, line + size, headers->length - at);
            return;
        }
    }
}

static bool add_header(struct conf_headers *headers, struct slice name, struct slice value, struct textbuf *why)
{
    if (!is_header_name(name))
        return textbuf_refuse(why, "a header's name holds a character that HTTP forbids; write name=value");
    if (slice_has_control(value))
        return textbuf_refuse(why, "a header holds a newline or another control character; take that out");
    if (describes_body(name))
        return true;
    remove_header(headers, name);

    size_t room = sizeof(headers->lines) - headers->length;
    if (name.length + value.length + sizeof(": ") > room)
        return textbuf_refuse(why, "all headers together are over %zuKiB; leave some out",
                              sizeof(headers->lines) / 1024);
    struct textbuf line = textbuf_in(headers->lines + headers->length, room);
    textbuf_format(&line, "%.*s: %.*s", (int)name.length, name.at, (int)value.length, value.at);
    headers->length += line.length + 1;
    return true;
}

bool conf_parse_headers(struct slice text, struct conf_headers *headers, struct textbuf *why)
{
    struct {
        struct conf_headers headers;
        char value[CONF_HEADERS_MAX];
    } *scratch = calloc(1, sizeof(*scratch));
    struct slice name;
    struct slice encoded;
    bool valid = true;

    if (!scratch)
        return textbuf_refuse(why, "there is no memory to read it");
    if (slice_has_control(text))
        valid = textbuf_refuse(why, "it holds a newline or another control character; join headers by commas");
    for (int found; valid && (found = conf_take_pair(&text, ",", &name, &encoded)) != 0;) {
        struct textbuf value = textbuf_in(scratch->value, sizeof(scratch->value));

        if (found < 0)
            valid = textbuf_refuse(why, "an item is not name=value; write it so, and a comma in a value as %%2C");
        else if (!conf_percent_decode(encoded, &value))
            valid = textbuf_refuse(why, "a %% lacks its two hex digits; write a percent sign as %%25");
        else
            valid =
                add_header(headers ? headers : &scratch->headers, name, (struct slice){value.at, value.length}, why);
    }
    free(scratch);
    return valid;
}

static void read_header_line(struct conf_loader *loader, struct slice line, void *context)
{
    char buffer[CONF_WHY_MAX];
    struct textbuf why = textbuf_in(buffer, sizeof(buffer));
    size_t separator = slice_find(line, ":=");
    bool valid = false;

    if (separator == line.length)
        textbuf_format(&why, "it names no header; write it as Name: value");
    else if (line.at[separator] == '=')
        valid = conf_parse_headers(line, NULL, &why) && conf_parse_headers(line, context, &why);
    else
        valid = add_header(context, slice_trim((struct slice){line.at, separator}),
                           slice_trim(slice_after(line, separator + 1)), &why);
    if (!valid)
        conf_error(loader, "the line is ignored: %s", buffer);
}

unsigned conf_add_headers_file(struct conf_headers *headers, const char *path, const struct conf_reporter *reporter)
{
    struct conf_loader loader = {.reporter = reporter};

    if (path[0])
        conf_visit_lines(&loader, path, false, read_header_line, headers);
    return loader.errors;
}
