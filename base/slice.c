#include "base/slice.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/utf8.h"

enum {
    DISTANCE_BYTES = 64,
};

struct slice slice_of(const char *string)
{
    return (struct slice){string, strlen(string)};
}

struct slice slice_after(struct slice slice, size_t count)
{
    if (count > slice.length)
        count = slice.length;
    return (struct slice){slice.at + count, slice.length - count};
}

static bool take_suffix(struct slice *slice, const char *suffix)
{
    size_t length = strlen(suffix);

    if (slice->length < length || memcmp(slice->at + slice->length - length, suffix, length) != 0)
        return false;
    slice->length -= length;
    return true;
}

static bool take_blank(struct slice *slice, bool (*take)(struct slice *, const char *))
{
    static const char *const blanks[] = {" ", "\t", "\r", "\n", "\u00a0", "\u202f", "\u200b", "\ufeff"};

    for (size_t i = 0; i < sizeof(blanks) / sizeof(blanks[0]); i++)
        if (take(slice, blanks[i]))
            return true;
    return false;
}

struct slice slice_trim(struct slice slice)
{
    while (take_blank(&slice, slice_take_prefix) || take_blank(&slice, take_suffix))
        continue;
    return slice;
}

bool slice_take_quoted(struct slice *slice, struct slice *inside)
{
    static const char *const quotes[][2] = {{"\"", "\""}, {"'", "'"}, {"\u201c", "\u201d"}, {"\u2018", "\u2019"}};

    for (size_t i = 0; i < sizeof(quotes) / sizeof(quotes[0]); i++) {
        struct slice rest = *slice;

        if (!slice_take_prefix(&rest, quotes[i][0]))
            continue;
        const char *end = memmem(rest.at, rest.length, quotes[i][1], strlen(quotes[i][1]));
        if (!end)
            return false;
        *inside = (struct slice){rest.at, (size_t)(end - rest.at)};
        *slice = slice_after(rest, inside->length + strlen(quotes[i][1]));
        return true;
    }
    return false;
}

struct slice slice_unquote(struct slice slice)
{
    struct slice whole = slice_trim(slice);
    struct slice rest = whole;
    struct slice inside;

    return slice_take_quoted(&rest, &inside) && rest.length == 0 ? inside : whole;
}

size_t slice_find(struct slice slice, const char *any)
{
    size_t i = 0;

    while (i < slice.length && (slice.at[i] == '\0' || !strchr(any, slice.at[i])))
        i++;
    return i;
}

struct slice slice_take(struct slice *rest, const char *separators)
{
    struct slice first = {rest->at, slice_find(*rest, separators)};

    *rest = slice_after(*rest, first.length + 1);
    return first;
}

bool slice_equals(struct slice a, struct slice b)
{
    if (a.length != b.length)
        return false;
    for (size_t i = 0; i < a.length; i++)
        if (ascii_lower(a.at[i]) != ascii_lower(b.at[i]))
            return false;
    return true;
}

bool slice_is(struct slice slice, const char *word)
{
    return slice_equals(slice, slice_of(word));
}

bool slice_take_prefix(struct slice *slice, const char *prefix)
{
    size_t length = strlen(prefix);

    if (slice->length < length || !slice_is((struct slice){slice->at, length}, prefix))
        return false;
    *slice = slice_after(*slice, length);
    return true;
}

int slice_word_index(struct slice word, const char *words)
{
    int index = 0;

    for (struct slice rest = slice_of(words); rest.length > 0; index++)
        if (slice_equals(slice_take(&rest, " "), slice_trim(word)))
            return index;
    return -1;
}

static unsigned smaller(unsigned a, unsigned b)
{
    return a < b ? a : b;
}

/* Edit distance where swapping two neighbours is one slip; only the last three rows are kept. */
unsigned slice_distance(struct slice typed, const char *word)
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

bool slice_has_control(struct slice slice)
{
    for (size_t i = 0; i < slice.length; i++)
        if (ascii_is_control(slice.at[i]))
            return true;
    return false;
}

bool slice_is_utf8(struct slice slice)
{
    for (const char *at = slice.at; slice.length && at < slice.at + slice.length;) {
        const uint32_t code = utf8_decode(&at, slice.at + slice.length);

        if (code == UTF8_INVALID || utf16_is_high(code) || utf16_is_low(code))
            return false;
    }
    return true;
}

size_t slice_take_digits(struct slice *text, unsigned base, size_t most, uint64_t *number)
{
    size_t count = 0;

    for (*number = 0; count < most && count < text->length; count++) {
        const char c = ascii_lower(text->at[count]);
        const unsigned digit = (unsigned)(ascii_is_digit(c) ? c - '0' : c - 'a' + 10);

        if (!(ascii_is_digit(c) || ascii_is_letter(c)) || digit >= base || *number > (UINT64_MAX - digit) / base)
            break;
        *number = *number * base + digit;
    }
    *text = slice_after(*text, count);
    return count;
}

bool slice_matches(struct slice text, struct slice pattern, unsigned how)
{
    /* After a mismatch, the last star takes one more character. An open start is a star too. */
    size_t after_star = how & MATCH_OPEN_START ? 0 : SIZE_MAX;

    for (size_t p = 0, t = 0, retry = 0;;) {
        if (p < pattern.length && pattern.at[p] == '*') {
            after_star = ++p;
            retry = t;
        } else if (p == pattern.length && (t == text.length || how & MATCH_OPEN_END)) {
            return true;
        } else if (p < pattern.length && t < text.length &&
                   (how & MATCH_ANY_CASE ? ascii_lower(pattern.at[p]) == ascii_lower(text.at[t])
                                         : pattern.at[p] == text.at[t])) {
            p++;
            t++;
        } else if (after_star != SIZE_MAX && retry < text.length) {
            p = after_star;
            t = ++retry;
        } else {
            return false;
        }
    }
}

struct textbuf textbuf_in(char *buffer, size_t size)
{
    buffer[0] = '\0';
    return (struct textbuf){.at = buffer, .size = size};
}

static size_t fit(struct textbuf *text, size_t wanted)
{
    size_t room = text->size - text->length - 1;

    text->overflowed |= wanted > room;
    return wanted > room ? room : wanted;
}

void textbuf_add(struct textbuf *text, struct slice slice)
{
    size_t length = fit(text, slice.length);

    memcpy(text->at + text->length, slice.at, length);
    text->length += length;
    text->at[text->length] = '\0';
}

void textbuf_add_char(struct textbuf *text, char c)
{
    textbuf_add(text, (struct slice){&c, 1});
}

void textbuf_add_code_point(struct textbuf *text, uint32_t code)
{
    char bytes[4];

    textbuf_add(text, (struct slice){bytes, utf8_encode(bytes, code)});
}

__attribute__((format(printf, 2, 0))) static void add_formatted(struct textbuf *text, const char *format,
                                                                va_list values)
{
    int length = vsnprintf(text->at + text->length, text->size - text->length, format, values);

    text->length += fit(text, length < 0 ? 0 : (size_t)length);
}

void textbuf_format(struct textbuf *text, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    add_formatted(text, format, values);
    va_end(values);
}

bool textbuf_refuse(struct textbuf *why, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    add_formatted(why, format, values);
    va_end(values);
    return false;
}
