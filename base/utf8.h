/* Single characters of UTF-8, and UTF-16's pairs. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define UTF8_INVALID UINT32_MAX

static inline bool utf8_continues(char byte)
{
    return (byte & 0xc0) == 0x80;
}

/* Decodes one sequence, a surrogate's included, and moves past it. @cursor must be before @end. */
static inline uint32_t utf8_decode(const char **cursor, const char *end)
{
    static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
    uint32_t code = (uint8_t) * (*cursor)++;
    const unsigned more = 1U + (code >= 0xe0) + (code >= 0xf0);

    if (code < 0xc0 || code > 0xf4)
        return code < 0x80 ? code : UTF8_INVALID;
    code &= 0x3fU >> more;
    for (unsigned i = 0; i < more; i++) {
        if (*cursor == end || !utf8_continues(**cursor))
            return UTF8_INVALID;
        code = code << 6 | ((uint8_t) * (*cursor)++ & 0x3fU);
    }
    return code < least[more] || code > 0x10ffff ? UTF8_INVALID : code;
}

/* Return: the number of bytes. A surrogate is encoded like any other. */
static inline size_t utf8_encode(char bytes[4], uint32_t code)
{
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    const size_t more = 0U + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

    for (size_t i = more; i > 0; i--, code >>= 6)
        bytes[i] = (char)(0x80 | (code & 0x3f));
    bytes[0] = (char)(leads[more] | code);
    return more + 1;
}

static inline bool utf16_is_high(uint32_t code)
{
    return code >> 10 == 0xd800 >> 10;
}

static inline bool utf16_is_low(uint32_t code)
{
    return code >> 10 == 0xdc00 >> 10;
}

static inline uint32_t utf16_join(uint32_t high, uint32_t low)
{
    return 0x10000 + ((high & 0x3ff) << 10 | (low & 0x3ff));
}
