/* Reads JFR's encodings of single values, never past the end. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "lib/util/buffer.h"

/* After a failure, `failed` stays set, nothing is left, and every read gives 0. */
struct jfr_input {
    const uint8_t *next, *end;
    bool failed;
};

static inline size_t jfr_left(const struct jfr_input *in)
{
    return (size_t)(in->end - in->next);
}

static inline uint64_t jfr_input_fail(struct jfr_input *in)
{
    in->failed = true;
    in->next = in->end;
    return 0;
}

static inline uint64_t jfr_get_varint(struct jfr_input *in)
{
    uint64_t value = 0;
    for (unsigned shift = 0; in->next < in->end; shift += 7) {
        uint64_t byte = *in->next++;
        if (byte < 0x80 || shift == 56)
            return value | byte << shift;
        value |= (byte & 0x7f) << shift;
    }
    return jfr_input_fail(in);
}

/* The number of things that follow. Each takes a byte at least, which bounds every loop and allocation. */
static inline size_t jfr_get_count(struct jfr_input *in)
{
    uint64_t count = jfr_get_varint(in);
    return count <= jfr_left(in) ? count : jfr_input_fail(in);
}

/* A big-endian number of `size` bytes. */
uint64_t jfr_get_fixed(struct jfr_input *in, size_t size);

/*
 * Appends a string to `text`, as (modified) UTF-8, or skips it if `text` is NULL.
 * Return: true if it is a reference to the string pool instead, whose key is then in `*key`.
 */
bool jfr_get_string(struct jfr_input *in, struct buffer *text, uint64_t *key);
