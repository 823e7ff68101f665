/* A growable run of bytes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * All zeros is an empty buffer. Once memory has run out, `failed` stays set and appending does nothing,
 * so a caller appends freely and checks buffer_status() at the end.
 */
struct buffer {
    uint8_t *data;
    size_t size;
    size_t capacity;
    bool failed;
};

/* Frees the bytes and leaves an empty buffer. */
void buffer_release(struct buffer *buffer);

/* Makes room for `extra` bytes and returns where they start, or NULL. The caller adds what it wrote to `size`. */
uint8_t *buffer_reserve(struct buffer *buffer, size_t extra);

void buffer_append(struct buffer *buffer, const void *data, size_t size);
void buffer_append_byte(struct buffer *buffer, uint8_t byte);
void buffer_append_text(struct buffer *buffer, const char *text);
void buffer_printf(struct buffer *buffer, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Appends two lower-case digits for each byte. */
void buffer_append_hex(struct buffer *buffer, const void *data, size_t size);

/* The contents as a C string, valid until the next change; "" once failed. The NUL is not counted in `size`. */
const char *buffer_text(struct buffer *buffer);

/* Return: 0, or -ENOMEM if anything was left out. */
int buffer_status(const struct buffer *buffer);
