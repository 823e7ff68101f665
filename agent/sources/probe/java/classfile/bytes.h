/* Big-endian reading and writing. Past the end, both set `failed` and do nothing, so a run of them needs one check. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct reader {
    const uint8_t *next;
    size_t left;
    bool failed;
};

struct writer {
    uint8_t *start;
    size_t size;
    size_t capacity;
    bool failed;
};

/* The next `size` bytes, as a reader of their own. */
static inline struct reader read_part(struct reader *in, size_t size)
{
    const struct reader part = {in->next, size, false};

    if (in->failed || size > in->left) {
        *in = (struct reader){in->next, 0, true};
        return *in;
    }
    in->next += size;
    in->left -= size;
    return part;
}

static inline uint32_t read_number(struct reader *in, size_t width)
{
    const struct reader part = read_part(in, width);
    uint32_t value = 0;

    for (size_t i = 0; i < part.left; i++)
        value = value << 8 | part.next[i];
    return value;
}

static inline bool reads_as(struct reader text, const char *expected)
{
    return !text.failed && text.left == strlen(expected) && memcmp(text.next, expected, text.left) == 0;
}

static inline void write_bytes(struct writer *out, const void *bytes, size_t size)
{
    out->failed |= size > out->capacity - out->size;
    if (!out->failed) {
        memcpy(out->start + out->size, bytes, size);
        out->size += size;
    }
}

/* It fails too if the value is too wide. */
static inline void write_number(struct writer *out, size_t width, uint64_t value)
{
    uint8_t bytes[sizeof(value)];

    out->failed |= width < sizeof(value) && value >> (8 * width);
    for (size_t i = 0; i < width; i++)
        bytes[i] = (uint8_t)(value >> (8 * (width - 1 - i)));
    write_bytes(out, bytes, width);
}

/* Leaves room for a number that write_at() fills in. Return: its position. */
static inline size_t write_later(struct writer *out, size_t width)
{
    const size_t position = out->size;

    write_number(out, width, 0);
    return position;
}

static inline void write_at(struct writer *out, size_t position, size_t width, uint64_t value)
{
    struct writer patch = {out->start, position, out->size, out->failed};

    write_number(&patch, width, value);
    out->failed = patch.failed;
}

/* Fills in the four bytes at `position` with the length of all that follows them. */
static inline void write_length(struct writer *out, size_t position)
{
    write_at(out, position, 4, out->size - position - 4);
}

static inline void copy_bytes(struct reader *in, struct writer *out, size_t size)
{
    const struct reader part = read_part(in, size);

    write_bytes(out, part.next, part.left);
}

static inline uint32_t copy_number(struct reader *in, struct writer *out, size_t width)
{
    const uint32_t value = read_number(in, width);

    write_number(out, width, value);
    return value;
}
