/* What a recording may come wrapped in. */
#pragma once

#include "lib/util/buffer.h"

struct jfr_wrapping {
    size_t magic_at;
    const char *magic;
    int (*unpack)(const void *data, size_t size, size_t limit, struct buffer *out); /* NULL if we cannot */
    const char *refusal; /* with the cure: for all of its kind, or with `unpack` for one that is too large */
};

/* NULL if the data is in none that is known. */
const struct jfr_wrapping *jfr_wrapping_of(const uint8_t *data, size_t size);
