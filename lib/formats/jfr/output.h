/* JFR's encodings of single values. */
#pragma once

#include "lib/util/buffer.h"

/* A long, a count or a pool key. */
void jfr_put_varint(struct buffer *out, uint64_t value);
void jfr_put_long(struct buffer *out, int64_t value);
void jfr_put_int(struct buffer *out, int32_t value);
void jfr_put_float(struct buffer *out, float value);
void jfr_put_double(struct buffer *out, double value);

/* Always inline UTF-8, which every reader takes. NULL is Java's null. */
void jfr_put_string(struct buffer *out, const char *text);

/* Puts a count before the bytes from `offset` on, for when it is known only after them. */
void jfr_insert_varint(struct buffer *out, size_t offset, uint64_t value);

/* A record is what is put between these two. Pass the second what the first returned. */
size_t jfr_begin_block(struct buffer *out, unsigned type);
void jfr_end_block(struct buffer *out, size_t start);
