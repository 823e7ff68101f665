#include "conf/span.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum {
    DISTANCE_BYTES = 64,
};

struct span span_of(const char *string)
{
    return (struct span){string, strlen(string)};
}

struct span span_after(struct span span, size_t count)
{
    if (count > span.length)
        count = span.length;
    return (struct span){span.at + count, span.length - count};
}

static bool take_suffix(struct span *span, const char *suffix)
{
    size_t length = strlen(suffix);

    if (span->length < length || memcmp(span->at + span->length - length, suffix, length) != 0)
        return false;
    span->length -= length;
    return true;
}

static bool take_blank(struct span *span, bool (*take)(struct span *, const char *))
{
    static const char *const blanks[] = {" ", "\t", "\r", "\n", "\u00a0", "\u202f", "\u200b", "\ufeff"};

    for (size_t i = 0; i < sizeof(blanks) / sizeof(blanks[0]); i++)
        if (take(span, blanks[i]))
            return true;
    return false;
}

struct span span_trim(struct span span)
{
    while (take_blank(&span, span_take_prefix) || take_blank(&span, take_suffix))
        continue;
    return span;
}

bool span_take_quoted(struct span *span, struct span *inside)
{
    static const char *const quotes[][2] = {{"\"", "\""}, {"'", "'"}, {"\u201c", "\u201d"}, {"\u2018", "\u2019"}};

    for (size_t i = 0; i < sizeof(quotes) / sizeof(quotes[0]); i++) {
        struct span rest = *span;

        if (!span_take_prefix(&rest, quotes[i][0]))
            continue;
        const char *end = memmem(rest.at, rest.length, quotes[i][1], strlen(quotes[i][1]));
        if (!end)
            return false;
        *inside = (struct span){rest.at, (size_t)(end - rest.at)};
        *span = span_after(rest, inside->length + strlen(quotes[i][1]));
        return true;
    }
    return false;
}

struct span span_unquote(struct span span)
{
    struct span whole = span_trim(span);
    struct span rest = whole;
    struct span inside;

    return span_take_quoted(&rest, &inside) && rest.length == 0 ? inside : whole;
}

size_t span_find(struct span span, const char *any)
{
    size_t i = 0;

    while (i < span.length && (span.at[i] == '\0' || !strchr(any, span.at[i])))
        i++;
    return i;
}

struct span span_take(struct span *rest, const char *separators)
{
    struct span first = {rest->at, span_find(*rest, separators)};

    *rest = span_after(*rest, first.length + 1);
    return first;
}

bool span_equals(struct span a, struct span b)
{
    if (a.length != b.length)
        return false;
    for (size_t i = 0; i < a.length; i++)
        if (ascii_lower(a.at[i]) != ascii_lower(b.at[i]))
            return false;
    return true;
}

bool span_is(struct span span, const char *word)
{
    return span_equals(span, span_of(word));
}

bool span_take_prefix(struct span *span, const char *prefix)
{
    size_t length = strlen(prefix);

    if (span->length < length || !span_is((struct span){span->at, length}, prefix))
        return false;
    *span = span_after(*span, length);
    return true;
}

int span_word_index(struct span word, const char *words)
{
    int index = 0;

    for (struct span rest = span_of(words); rest.length > 0; index++)
        if (span_equals(span_take(&rest, " "), span_trim(word)))
            return index;
    return -1;
}

static unsigned smaller(unsigned a, unsigned b)
{
    return a < b ? a : b;
}

/* Edit distance where swapping two neighbours is one slip; only the last three rows are kept. */
unsigned span_distance(struct span typed, const char *word)
{
    size_t height = typed.length < DISTANCE_BYTES ? typed.length : DISTANCE_BYTES;
    size_t width = strnlen(word, DISTANCE_BYTES);
    uint8_t rows[3][DISTANCE_BYTES + 1] = {{0}};

    for (size_t j = 0; j <= width; j++)
        rows[0][j] = (uint8_t)j;
    for (size_t i = 1; i <= height; i++) {
        uint8_t *row = rows[i % 3];
        const uint8_t *above = rows[(i + 2) % 3];
        char letter = ascii_lower(typed.at[i - 1]);

        row[0] = (uint8_t)i;
        for (size_t j = 1; j <= width; j++) {
            unsigned best =
                smaller(smaller(above[j], row[j - 1]) + 1, above[j - 1] + (letter == word[j - 1] ? 0U : 1U));

            if (i > 1 && j > 1 && letter == word[j - 2] && ascii_lower(typed.at[i - 2]) == word[j - 1])
                best = smaller(best, rows[(i + 1) % 3][j - 2] + 1U);
            row[j] = (uint8_t)best;
        }
    }
    return rows[height % 3][width];
}

bool span_has_control(struct span span)
{
    for (size_t i = 0; i < span.length; i++)
        if (ascii_is_control(span.at[i]))
            return true;
    return false;
}

bool span_is_utf8(struct span span)
{
    static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};

    for (size_t i = 0; i < span.length;) {
        uint32_t code = (unsigned char)span.at[i++];

        if (code < 0x80)
            continue;
        size_t more = 1U + (code >= 0xe0) + (code >= 0xf0);
        if (code < 0xc0 || code > 0xf4 || span.length - i < more)
            return false;
        code &= 0x3fU >> more;
        for (size_t end = i + more; i < end; i++) {
            if ((span.at[i] & 0xc0) != 0x80)
                return false;
            code = code << 6 | (uint32_t)(span.at[i] & 0x3f);
        }
        if (code < least[more] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
            return false;
    }
    return true;
}

struct phrase phrase_in(char *buffer, size_t size)
{
    buffer[0] = '\0';
    return (struct phrase){.at = buffer, .size = size};
}

static size_t phrase_fit(struct phrase *text, size_t wanted)
{
    size_t room = text->size - text->length - 1;

    text->overflowed |= wanted > room;
    return wanted > room ? room : wanted;
}

void phrase_add(struct phrase *text, struct span span)
{
    size_t length = phrase_fit(text, span.length);

    memcpy(text->at + text->length, span.at, length);
    text->length += length;
    text->at[text->length] = '\0';
}

void phrase_add_char(struct phrase *text, char c)
{
    phrase_add(text, (struct span){&c, 1});
}

__attribute__((format(printf, 2, 0))) static void add_formatted(struct phrase *text, const char *format, va_list values)
{
    int length = vsnprintf(text->at + text->length, text->size - text->length, format, values);

    text->length += phrase_fit(text, length < 0 ? 0 : (size_t)length);
}

void phrase_format(struct phrase *text, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    add_formatted(text, format, values);
    va_end(values);
}

bool phrase_refuse(struct phrase *why, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    add_formatted(why, format, values);
    va_end(values);
    return false;
}
