/* ringprof writes gzip, and only its tests read it. */
#pragma once

#include "lib/util/buffer.h"

/* As decompress_zstd(), for any number of members. */
int decompress_gzip(const void *data, size_t size, size_t limit, struct buffer *out);
