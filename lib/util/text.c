#include "lib/util/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/slice.h"
#include "base/utf8.h"

enum {
    REPLACEMENT = 0xfffd,
};

bool text_is_ascii(const char *text, size_t size)
{
    uint64_t seen = 0;
    size_t i = 0;
    for (uint64_t word; i + sizeof(word) <= size; i += sizeof(word)) {
        memcpy(&word, text + i, sizeof(word));
        seen |= word;
    }
    for (; i < size; i++)
        seen |= (uint8_t)text[i];
    return !(seen & 0x8080808080808080) && (size == 0 || !memchr(text, 0, size));
}

uint32_t text_next_code_point(const char **cursor, const char *end)
{
    uint32_t code = utf8_decode(cursor, end);
    const char *after = *cursor;
    uint32_t low = utf16_is_high(code) && after < end ? utf8_decode(&after, end) : 0;
    if (!utf16_is_low(low))
        return !code || code == UTF8_INVALID || utf16_is_high(code) || utf16_is_low(code) ? REPLACEMENT : code;
    *cursor = after;
    return utf16_join(code, low);
}

void text_append_code_point(struct buffer *out, uint32_t code_point)
{
    char bytes[4];
    buffer_append(out, bytes, utf8_encode(bytes, code_point));
}

void text_append_utf8(struct buffer *out, const char *text, size_t size)
{
    if (text_is_ascii(text, size)) {
        buffer_append(out, text, size);
        return;
    }
    for (const char *end = text + size; text < end;)
        text_append_code_point(out, text_next_code_point(&text, end));
}

static bool changes_layout(uint32_t c)
{
    return c == 0x61c || c == 0x200e || c == 0x200f || (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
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
    for (const char *cursor = text + plain, *end = strchr(cursor, 0); cursor < end;) {
        uint32_t c = text_next_code_point(&cursor, end);
        if (text_is_control(c))
            buffer_printf(out, c < 0x100 ? "\\x%02x" : "\\u%04x", c);
        else
            text_append_code_point(out, c);
    }
}

void text_format_printable(struct buffer *out, const char *format, va_list values)
{
    char *text;
    if (vasprintf(&text, format, values) < 0) {
        out->failed = true;
        return;
    }
    text_append_printable(out, text);
    free(text);
}

size_t text_prefix_length(const char *text, size_t size, size_t limit)
{
    if (size <= limit)
        return size;
    while (limit > 0 && utf8_continues(text[limit]))
        limit--;
    return limit;
}

bool text_parse_hex(const char *text, uint8_t *bytes, size_t size)
{
    if (strlen(text) != 2 * size || strspn(text, "0123456789abcdefABCDEF") != 2 * size)
        return false;
    struct slice rest = slice_of(text);
    for (uint64_t byte; slice_take_digits(&rest, 16, 2, &byte);)
        *bytes++ = (uint8_t)byte;
    return true;
}

bool text_is_number(const char *text)
{
    return *text && !text[strspn(text, "0123456789")];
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
