/* Bytes as text. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Writes two lower-case digits for each byte, and a NUL. */
static inline void hex_format(char *text, const void *data, size_t size)
{
    static const char digits[] = "0123456789abcdef";
    const uint8_t *bytes = data;

    for (size_t i = 0; i < size; i++) {
        *text++ = digits[bytes[i] >> 4];
        *text++ = digits[bytes[i] & 15];
    }
    *text = '\0';
}
