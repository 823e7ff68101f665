#include "lib/util/text.h"

#include <ctype.h>
#include <string.h>

enum {
    REPLACEMENT = 0xfffd,
    HIGH_SURROGATE = 0xd800,
    LOW_SURROGATE = 0xdc00,
    SURROGATES_END = 0xe000,
};

bool text_is_ascii(const char *text, size_t size)
{
    unsigned seen = 0;
    for (size_t i = 0; i < size; i++)
        seen |= (uint8_t)text[i];
    return seen < 0x80 && (size == 0 || !memchr(text, 0, size));
}

/* Decodes one sequence, surrogates included, and moves past it. */
static uint32_t next_unit(const uint8_t **cursor, const uint8_t *end)
{
    static const uint32_t smallest[] = {0, 0x80, 0x800, 0x10000};
    uint32_t lead = *(*cursor)++;
    if (lead < 0x80)
        return lead;
    if (lead < 0xc0 || lead > 0xf4)
        return REPLACEMENT;

    unsigned following = 1U + (lead >= 0xe0) + (lead >= 0xf0);
    uint32_t value = lead & (0x3fU >> following);
    for (unsigned i = 0; i < following; i++) {
        if (*cursor == end || (**cursor & 0xc0) != 0x80)
            return REPLACEMENT;
        value = value << 6 | (*(*cursor)++ & 0x3fU);
    }
    return value < smallest[following] || value > 0x10ffff ? REPLACEMENT : value;
}

static uint32_t next_code_point(const uint8_t **cursor, const uint8_t *end)
{
    uint32_t first = next_unit(cursor, end);
    if (first < HIGH_SURROGATE || first >= SURROGATES_END)
        return first ? first : REPLACEMENT;
    if (first >= LOW_SURROGATE || *cursor == end)
        return REPLACEMENT;

    const uint8_t *after = *cursor;
    uint32_t second = next_unit(&after, end);
    if (second < LOW_SURROGATE || second >= SURROGATES_END)
        return REPLACEMENT;
    *cursor = after;
    return 0x10000 + ((first - HIGH_SURROGATE) << 10) + (second - LOW_SURROGATE);
}

void text_append_code_point(struct buffer *out, uint32_t code_point)
{
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    unsigned following = 0U + (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);
    uint8_t bytes[4];
    for (unsigned i = following; i > 0; i--, code_point >>= 6)
        bytes[i] = (uint8_t)(0x80 | (code_point & 0x3f));
    bytes[0] = (uint8_t)(leads[following] | code_point);
    buffer_append(out, bytes, following + 1);
}

void text_append_utf8(struct buffer *out, const char *text, size_t size)
{
    if (text_is_ascii(text, size)) {
        buffer_append(out, text, size);
        return;
    }
    const uint8_t *cursor = (const uint8_t *)text;
    for (const uint8_t *end = cursor + size; cursor < end;)
        text_append_code_point(out, next_code_point(&cursor, end));
}

static bool changes_layout(uint32_t c)
{
    return c == 0x61c || c == 0x200e || c == 0x200f || (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

uint32_t text_next_code_point(const char **cursor, const char *end)
{
    const uint8_t *at = (const uint8_t *)*cursor;
    uint32_t code_point = next_code_point(&at, (const uint8_t *)end);
    *cursor = (const char *)at;
    return code_point;
}

bool text_is_control(uint32_t code_point)
{
    return code_point < 0x20 || (code_point >= 0x7f && code_point < 0xa0) || changes_layout(code_point);
}

void text_append_printable(struct buffer *out, const char *text)
{
    size_t plain = 0;
    while (text[plain] >= ' ' && text[plain] <= '~')
        plain++;
    buffer_append(out, text, plain);
    const uint8_t *cursor = (const uint8_t *)text + plain;
    for (const uint8_t *end = cursor + strlen(text + plain); cursor < end;) {
        uint32_t c = next_code_point(&cursor, end);
        if (text_is_control(c))
            buffer_printf(out, c < 0x100 ? "\\x%02x" : "\\u%04x", c);
        else
            text_append_code_point(out, c);
    }
}

size_t text_prefix_length(const char *text, size_t size, size_t limit)
{
    if (size <= limit)
        return size;
    while (limit > 0 && (text[limit] & 0xc0) == 0x80)
        limit--;
    return limit;
}

bool text_parse_hex(const char *text, uint8_t *bytes, size_t size)
{
    if (strlen(text) != 2 * size || strspn(text, "0123456789abcdefABCDEF") != 2 * size)
        return false;
    memset(bytes, 0, size);
    for (size_t i = 0; i < 2 * size; i++) {
        int digit = tolower((uint8_t)text[i]);
        bytes[i / 2] = (uint8_t)(bytes[i / 2] << 4 | (digit >= 'a' ? digit - 'a' + 10 : digit - '0'));
    }
    return true;
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    return length >= strlen(suffix) && strcmp(text + length - strlen(suffix), suffix) == 0;
}
