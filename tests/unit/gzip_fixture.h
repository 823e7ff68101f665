/* ringprof writes gzip, and only its tests read it. */
#ifndef RINGPROF_TESTS_GZIP_FIXTURE_H
#define RINGPROF_TESTS_GZIP_FIXTURE_H

#include "exporter/util/buffer.h"

/* As decompress_zstd(), for any number of members. */
int decompress_gzip(const void *data, size_t size, size_t limit, struct buffer *out);

#endif
