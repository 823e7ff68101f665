#include "lib/formats/jfr/output.h"

#include <endian.h>
#include <string.h>

#include "lib/formats/jfr/format.h"

enum {
    LONGEST_VARINT = 9
};

/* Seven bits a byte, low bits first; a ninth byte holds eight. */
static size_t encode_varint(uint8_t *bytes, uint64_t value)
{
    size_t length = 0;
    for (; value >= 0x80 && length < LONGEST_VARINT - 1; value >>= 7)
        bytes[length++] = (uint8_t)(value | 0x80);
    bytes[length++] = (uint8_t)value;
    return length;
}

void jfr_put_varint(struct buffer *out, uint64_t value)
{
    if (out->capacity - out->size >= LONGEST_VARINT || buffer_reserve(out, LONGEST_VARINT))
        out->size += encode_varint(out->data + out->size, value);
}

void jfr_put_long(struct buffer *out, int64_t value)
{
    jfr_put_varint(out, (uint64_t)value);
}

void jfr_put_int(struct buffer *out, int32_t value)
{
    jfr_put_varint(out, (uint32_t)value);
}

void jfr_put_float(struct buffer *out, float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof(bits));
    bits = htobe32(bits);
    buffer_append(out, &bits, sizeof(bits));
}

void jfr_put_double(struct buffer *out, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof(bits));
    bits = htobe64(bits);
    buffer_append(out, &bits, sizeof(bits));
}

void jfr_put_string(struct buffer *out, const char *text)
{
    jfr_put_varint(out, text ? JFR_STRING_UTF8 : JFR_STRING_NULL);
    if (text) {
        jfr_put_varint(out, strlen(text));
        buffer_append_text(out, text);
    }
}

void jfr_insert_varint(struct buffer *out, size_t offset, uint64_t value)
{
    uint8_t bytes[LONGEST_VARINT];
    const size_t length = encode_varint(bytes, value);
    if (!buffer_reserve(out, length))
        return;
    memmove(out->data + offset + length, out->data + offset, out->size - offset);
    memcpy(out->data + offset, bytes, length);
    out->size += length;
}

size_t jfr_begin_block(struct buffer *out, unsigned type)
{
    size_t start = out->size;
    jfr_put_varint(out, 0);
    jfr_put_varint(out, type);
    return start;
}

/* The size counts its own bytes. One was set aside for it, which is enough for nearly every event. */
void jfr_end_block(struct buffer *out, size_t start)
{
    if (!buffer_reserve(out, LONGEST_VARINT))
        return;
    size_t body = out->size - start - 1;
    uint8_t size[LONGEST_VARINT];
    size_t length = 1;
    while (encode_varint(size, body + length) != length)
        length++;
    if (length > 1)
        memmove(out->data + start + length, out->data + start + 1, body);
    memcpy(out->data + start, size, length);
    out->size = start + length + body;
}
