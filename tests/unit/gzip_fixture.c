#include "tests/unit/gzip_fixture.h"

#include <errno.h>
#include <limits.h>

#define ZLIB_CONST
#include <zlib.h>

enum {
    GZIP_WINDOW_BITS = 15 + 16,
    OUTPUT_STEP = 128 * 1024,
};

int decompress_gzip(const void *data, size_t size, size_t limit, struct buffer *out)
{
    if (size > INT_MAX)
        return -EFBIG;
    z_stream stream = {.next_in = data, .avail_in = (uInt)size};
    if (inflateInit2(&stream, GZIP_WINDOW_BITS) != Z_OK)
        return -ENOMEM;
    size_t start = out->size;
    int error = 0;
    for (bool done = false; !done && !error;) {
        stream.next_out = buffer_reserve(out, OUTPUT_STEP);
        stream.avail_out = OUTPUT_STEP;
        if (!stream.next_out) {
            error = -ENOMEM;
            break;
        }
        int result = inflate(&stream, Z_NO_FLUSH);
        out->size += OUTPUT_STEP - stream.avail_out;
        if (result == Z_STREAM_END) {
            done = stream.avail_in == 0;
            result = inflateReset(&stream);
        }
        if (result != Z_OK)
            error = result == Z_MEM_ERROR ? -ENOMEM : -EBADMSG;
        else if (out->size - start > limit)
            error = -EFBIG;
    }
    inflateEnd(&stream);
    return error;
}
