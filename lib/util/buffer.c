#include "lib/util/buffer.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/hex.h"

void buffer_release(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}

uint8_t *buffer_reserve(struct buffer *buffer, size_t extra)
{
    if (buffer->failed)
        return NULL;
    if (buffer->data && extra <= buffer->capacity - buffer->size)
        return buffer->data + buffer->size;

    size_t capacity = buffer->capacity ? buffer->capacity * 2 : 256;
    uint8_t *data = NULL;
    if (extra <= SIZE_MAX / 4 - buffer->size) {
        if (capacity < buffer->size + extra)
            capacity = buffer->size + extra;
        data = realloc(buffer->data, capacity);
    }
    if (!data) {
        buffer->failed = true;
        return NULL;
    }
    buffer->data = data;
    buffer->capacity = capacity;
    return data + buffer->size;
}

void buffer_append(struct buffer *buffer, const void *data, size_t size)
{
    uint8_t *room = size ? buffer_reserve(buffer, size) : NULL;
    if (room) {
        memcpy(room, data, size);
        buffer->size += size;
    }
}

void buffer_append_byte(struct buffer *buffer, uint8_t byte)
{
    buffer_append(buffer, &byte, 1);
}

void buffer_append_text(struct buffer *buffer, const char *text)
{
    buffer_append(buffer, text, strlen(text));
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0) {
        buffer->failed = true;
        return;
    }
    buffer_append(buffer, text, (size_t)length);
    free(text);
}

void buffer_append_hex(struct buffer *buffer, const void *data, size_t size)
{
    uint8_t *room = buffer_reserve(buffer, 2 * size + 1);
    if (room) {
        hex_format((char *)room, data, size);
        buffer->size += 2 * size;
    }
}

const char *buffer_text(struct buffer *buffer)
{
    uint8_t *end = buffer_reserve(buffer, 1);
    if (!end)
        return "";
    *end = 0;
    return (const char *)buffer->data;
}

int buffer_status(const struct buffer *buffer)
{
    return buffer->failed ? -ENOMEM : 0;
}
