#include "conf/value.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "conf/quantity.h"

enum {
    RATE_MAX = 100000,
};

const struct conf_syntax conf_plain_syntax = {.pair_separators = ","};

static const char list_separators[] = "+,";

static enum quantity_kind quantity_of(enum conf_kind kind)
{
    if (kind == CONF_SHARE)
        return QUANTITY_SHARE;
    if (kind == CONF_COUNT_OR_RATE)
        return QUANTITY_NUMBER;
    return kind == CONF_SIZE || kind == CONF_BYTES_OR_RATE ? QUANTITY_SIZE : QUANTITY_DURATION;
}

static void describe_range(const char *what, const struct conf_setting *setting, struct textbuf *out)
{
    textbuf_format(out, "%s from ", what);
    quantity_format(quantity_of(setting->kind), setting->min, out);
    textbuf_format(out, " to ");
    quantity_format(quantity_of(setting->kind), setting->max, out);
}

/* Writes the words whose bits are in @chosen. */
static void join_words(const char *words, uint32_t chosen, const char *between, struct textbuf *out)
{
    const char *before = "";

    for (struct slice rest = slice_of(words); rest.length > 0; chosen >>= 1) {
        struct slice word = slice_take(&rest, " ");

        if (chosen & 1) {
            textbuf_format(out, "%s%.*s", before, (int)word.length, word.at);
            before = between;
        }
    }
}

static void describe_set(const struct conf_setting *setting, struct textbuf *out)
{
    if (setting->min != 0) {
        join_words(setting->words, (uint32_t)setting->min, "+", out);
        textbuf_format(out, ", alone or with ");
    } else {
        textbuf_format(out, "none, or any of ");
    }
    join_words(setting->words, ~(uint32_t)setting->min, ", ", out);
    textbuf_format(out, ", joined by +");
}

void conf_describe_values(const struct conf_setting *setting, struct textbuf *out)
{
    switch (setting->kind) {
    case CONF_SWITCH:
        textbuf_format(out, "true or false");
        break;
    case CONF_DURATION:
        describe_range("a duration", setting, out);
        break;
    case CONF_SIZE:
        describe_range("a size", setting, out);
        break;
    case CONF_SHARE:
        describe_range("a share", setting, out);
        break;
    case CONF_PERIOD_OR_RATE:
    case CONF_BYTES_OR_RATE:
    case CONF_COUNT_OR_RATE:
        describe_range(setting->kind == CONF_PERIOD_OR_RATE  ? "a period"
                       : setting->kind == CONF_BYTES_OR_RATE ? "a size"
                                                             : "a count",
                       setting, out);
        textbuf_format(out, ", or a rate from 1/s to %d/s", RATE_MAX);
        break;
    case CONF_CHOICE:
        textbuf_format(out, "one of ");
        join_words(setting->words, UINT32_MAX, ", ", out);
        break;
    case CONF_SET:
        describe_set(setting, out);
        break;
    case CONF_TEXT:
        textbuf_format(out, "text of up to %zu bytes", setting->size - 1);
        break;
    case CONF_LIST:
        textbuf_format(out, "items joined by +, up to %zu bytes", setting->size - 1);
        break;
    case CONF_PATH:
        textbuf_format(out, "a path of up to %zu bytes", setting->size - 1);
        break;
    case CONF_URL:
        textbuf_format(out, "an http or https URL of up to %zu bytes", setting->size - 1);
        break;
    case CONF_ATTRIBUTES:
    case CONF_SECRET:
        textbuf_format(out, "name=value pairs, percent-encoded");
        break;
    }
}

static bool refuse(const struct conf_setting *setting, const char *cause, struct textbuf *why)
{
    textbuf_format(why, "%s; write ", cause);
    conf_describe_values(setting, why);
    if (setting->initial && setting->kind != CONF_SWITCH && setting->kind != CONF_CHOICE)
        textbuf_format(why, ", such as %s", setting->initial);
    return false;
}

static bool parse_switch(const struct conf_setting *setting, struct slice text, bool *field, struct textbuf *why)
{
    int index = slice_word_index(text, "false true no yes off on 0 1");

    if (index < 0)
        return refuse(setting, "it is neither on nor off", why);
    *field = index % 2 == 1;
    return true;
}

static bool parse_quantity(const struct conf_setting *setting, struct slice text, uint64_t *field, struct textbuf *why)
{
    uint64_t value = 0;
    int error = quantity_parse(quantity_of(setting->kind), text, &value);

    if (error == -EDOM)
        return refuse(setting, "a number with no unit is ambiguous", why);
    if (error == -EINVAL && slice_find(text, ",") < text.length)
        return refuse(setting, "a comma in a number is ambiguous (the decimal mark is a point)", why);
    if (error == -EINVAL)
        return refuse(setting, "it is not a number with a known unit", why);
    if (error || value < setting->min || value > setting->max)
        return refuse(setting, "it is out of range", why);
    *field = value;
    return true;
}

static bool parse_throttle(const struct conf_setting *setting, struct slice text, struct conf_throttle *field,
                           struct textbuf *why)
{
    uint64_t value = 0;

    if (quantity_parse(QUANTITY_RATE, text, &value) == 0) {
        if (value == 0 || value > RATE_MAX)
            return refuse(setting, "it is out of range", why);
        *field = (struct conf_throttle){CONF_THROTTLE_RATE, value};
        return true;
    }
    if (slice_find(text, "/") < text.length)
        return refuse(setting, "a rate is a whole number a second", why);
    if (!parse_quantity(setting, text, &field->value, why))
        return false;
    if (setting->kind == CONF_COUNT_OR_RATE)
        field->kind = CONF_THROTTLE_COUNT;
    else
        field->kind = setting->kind == CONF_PERIOD_OR_RATE ? CONF_THROTTLE_PERIOD : CONF_THROTTLE_BYTES;
    return true;
}

static bool parse_choice(const struct conf_setting *setting, struct slice text, uint32_t *field, struct textbuf *why)
{
    int index = slice_word_index(text, setting->words);

    if (index < 0)
        return refuse(setting, "there is no such choice", why);
    *field = (uint32_t)index;
    return true;
}

static bool parse_set(const struct conf_setting *setting, struct slice text, uint32_t *field, struct textbuf *why)
{
    uint32_t bits = 0;

    for (struct slice rest = slice_is(text, "none") ? slice_of("") : text; rest.length > 0;) {
        int index = slice_word_index(slice_take(&rest, list_separators), setting->words);

        if (index < 0)
            return refuse(setting, "it has an unknown item", why);
        bits |= 1U << index;
    }
    if ((bits & setting->min) != setting->min)
        return refuse(setting, "it leaves out what is always needed", why);
    *field = bits;
    return true;
}

/* Writes the folder, with its final slash, from which a relative path starts. */
static bool find_base(const struct conf_syntax *syntax, struct textbuf *out)
{
    const char *slash = syntax->file ? strrchr(syntax->file, '/') : NULL;

    if (slash) {
        textbuf_add(out, (struct slice){syntax->file, (size_t)(slash + 1 - syntax->file)});
        return true;
    }
    if (!getcwd(out->at, out->size) || out->at[0] != '/' || slice_has_control(slice_of(out->at)))
        return false;
    out->length = strlen(out->at);
    if (out->length > 1)
        textbuf_add_char(out, '/');
    return true;
}

static bool make_absolute(struct slice path, const struct conf_syntax *syntax, struct textbuf *out, struct textbuf *why)
{
    if (path.at[0] == '~' || path.at[0] == '$')
        return textbuf_refuse(why, "~ and variables are not expanded; write the whole path");
    if (path.at[0] != '/' && !find_base(syntax, out))
        return textbuf_refuse(why, "the working folder cannot be named; write a path that starts with /");
    while (slice_take_prefix(&path, "./"))
        continue;
    while (path.length > 1 && path.at[path.length - 1] == '/')
        path.length--;
    textbuf_add(out, path);
    return true;
}

static void join_items(struct slice text, struct textbuf *out)
{
    while (text.length > 0) {
        struct slice item = slice_trim(slice_take(&text, list_separators));

        if (item.length > 0 && out->length > 0)
            textbuf_add_char(out, '+');
        textbuf_add(out, item);
    }
}

bool conf_lists(const char *list, const char *name, size_t length)
{
    for (struct slice rest = slice_of(list); rest.length > 0;) {
        const struct slice item = slice_take(&rest, "+");
        const bool is_start = item.length > 0 && item.at[item.length - 1] == '*';
        const size_t compared = item.length - is_start;

        if ((is_start ? length >= compared : length == compared) && memcmp(name, item.at, compared) == 0)
            return true;
    }
    return false;
}

static bool parse_text(const struct conf_setting *setting, struct slice text, const struct conf_syntax *syntax,
                       char *field, struct textbuf *why)
{
    char buffer[CONF_PATH_MAX];
    struct textbuf value = textbuf_in(buffer, setting->size < sizeof(buffer) ? setting->size : sizeof(buffer));

    if (slice_has_control(text))
        return textbuf_refuse(why, "it holds a control character, such as a newline or a tab; take that out");
    if (setting->kind != CONF_PATH && !slice_is_utf8(text))
        return textbuf_refuse(why, "it is not UTF-8; save it in that encoding");
    if (text.length == 0 || (setting->kind != CONF_TEXT && slice_is(text, "none"))) {
        if (setting->initial)
            return refuse(setting, "it needs a value", why);
    } else if (setting->kind == CONF_PATH) {
        if (!make_absolute(text, syntax, &value, why))
            return false;
    } else if (setting->kind == CONF_LIST) {
        join_items(text, &value);
    } else {
        if (setting->kind == CONF_URL && !conf_check_url(text, why))
            return false;
        textbuf_add(&value, text);
    }
    if (value.overflowed)
        return refuse(setting, "it is too long", why);
    if (setting->check && !setting->check(slice_of(buffer), why))
        return false;
    memcpy(field, buffer, value.length + 1);
    return true;
}

bool conf_parse_value(const struct conf_setting *setting, struct slice text, const struct conf_syntax *syntax,
                      void *field, struct textbuf *why)
{
    if (text.length == 0 && setting->kind < CONF_TEXT)
        return refuse(setting, "it needs a value", why);
    switch (setting->kind) {
    case CONF_SWITCH:
        return parse_switch(setting, text, field, why);
    case CONF_DURATION:
    case CONF_SIZE:
    case CONF_SHARE:
        return parse_quantity(setting, text, field, why);
    case CONF_PERIOD_OR_RATE:
    case CONF_BYTES_OR_RATE:
    case CONF_COUNT_OR_RATE:
        return parse_throttle(setting, text, field, why);
    case CONF_CHOICE:
        return parse_choice(setting, text, field, why);
    case CONF_SET:
        return parse_set(setting, text, field, why);
    case CONF_ATTRIBUTES:
        return conf_merge_attributes(field, text, syntax->pair_separators, why);
    case CONF_SECRET:
        return conf_parse_headers(text, NULL, why);
    default:
        return parse_text(setting, text, syntax, field, why);
    }
}

void conf_format_value(const struct conf_setting *setting, const void *field, struct textbuf *out)
{
    const struct conf_throttle *throttle = field;
    const uint32_t *bits = field;

    switch (setting->kind) {
    case CONF_SWITCH:
        textbuf_format(out, "%s", *(const bool *)field ? "true" : "false");
        break;
    case CONF_DURATION:
    case CONF_SIZE:
    case CONF_SHARE:
        quantity_format(quantity_of(setting->kind), *(const uint64_t *)field, out);
        break;
    case CONF_PERIOD_OR_RATE:
    case CONF_BYTES_OR_RATE:
    case CONF_COUNT_OR_RATE:
        quantity_format(throttle->kind == CONF_THROTTLE_RATE ? QUANTITY_RATE : quantity_of(setting->kind),
                        throttle->value, out);
        break;
    case CONF_CHOICE:
        join_words(setting->words, 1U << *bits, "", out);
        break;
    case CONF_SET:
        join_words(*bits ? setting->words : "none", *bits ? *bits : 1, "+", out);
        break;
    case CONF_SECRET:
        break;
    default:
        /* The agent fills some fields itself, and a newline from there must not start a line of its own. */
        for (const char *c = field; *c; c++)
            textbuf_add_char(out, (char)(ascii_is_control(*c) ? '?' : *c));
    }
}
