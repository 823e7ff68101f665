/* Whole-buffer compression. Each function appends to `out` and returns 0 or a negative errno. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "lib/util/buffer.h"

/* One gzip member. Members that follow each other decompress as one. */
int compress_gzip(const void *data, size_t size, struct buffer *out);

/* One zstd frame, with a checksum. */
int compress_zstd(const void *data, size_t size, struct buffer *out);

/* Takes any number of frames. -EBADMSG for damage, -EFBIG for more than `limit` bytes of output. */
int decompress_zstd(const void *data, size_t size, size_t limit, struct buffer *out);

/* The same, for any number of gzip members. */
int decompress_gz(const void *data, size_t size, size_t limit, struct buffer *out);
