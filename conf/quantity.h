/* Numbers with a unit: "10 ms", "1h30m", "256M", "500/s", "0.5%". */
#pragma once

#include <stdint.h>

#include "base/slice.h"

enum quantity_kind {
    QUANTITY_DURATION, /* in nanoseconds */
    QUANTITY_SIZE,     /* in bytes */
    QUANTITY_RATE,     /* in events a second */
    QUANTITY_SHARE,    /* in millionths */
    QUANTITY_NUMBER,   /* whole, with no unit */
};

/* Return: 0; -EDOM for a bare number that needs a unit; -ERANGE if it is too large or too fine; else -EINVAL. */
int quantity_parse(enum quantity_kind kind, struct slice text, uint64_t *value);

/* Writes @value exactly, in the largest unit that suits it. */
void quantity_format(enum quantity_kind kind, uint64_t value, struct textbuf *out);
