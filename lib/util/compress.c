#include "lib/util/compress.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

enum {
    GZIP_LEVEL = 2,
    GZIP_WINDOW_BITS = 15 + 16, /* adding 16 asks zlib for the gzip wrapper */
    GZIP_MEMORY_LEVEL = 8,
    OUTPUT_STEP = 128 * 1024,
};

int compress_gzip(const void *data, size_t size, struct buffer *out)
{
    if (size > INT_MAX)
        return -EFBIG;
    z_stream stream = {.next_in = data, .avail_in = (uInt)size};
    if (deflateInit2(&stream, GZIP_LEVEL, Z_DEFLATED, GZIP_WINDOW_BITS, GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        return -ENOMEM;
    stream.avail_out = (uInt)deflateBound(&stream, size);
    stream.next_out = buffer_reserve(out, stream.avail_out);
    bool done = stream.next_out && deflate(&stream, Z_FINISH) == Z_STREAM_END;
    if (done)
        out->size += stream.total_out;
    deflateEnd(&stream);
    return done ? 0 : -ENOMEM;
}

int compress_zstd(const void *data, size_t size, struct buffer *out)
{
    size_t bound = ZSTD_compressBound(size);
    uint8_t *room = buffer_reserve(out, bound);
    ZSTD_CCtx *context = room ? ZSTD_createCCtx() : NULL;
    if (!context)
        return -ENOMEM;
    /* On windows this is as tight as level 6, a quarter faster, and has a far smaller table for the kernel to map. */
    ZSTD_CCtx_setParameter(context, ZSTD_c_strategy, ZSTD_lazy);
    ZSTD_CCtx_setParameter(context, ZSTD_c_searchLog, 2);
    ZSTD_CCtx_setParameter(context, ZSTD_c_minMatch, 4);
    ZSTD_CCtx_setParameter(context, ZSTD_c_hashLog, 16);
    ZSTD_CCtx_setParameter(context, ZSTD_c_chainLog, 15);
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
    size_t written = ZSTD_compress2(context, room, bound, data, size);
    ZSTD_freeCCtx(context);
    if (ZSTD_isError(written))
        return -ENOMEM;
    out->size += written;
    return 0;
}

int decompress_zstd(const void *data, size_t size, size_t limit, struct buffer *out)
{
    ZSTD_DCtx *context = ZSTD_createDCtx();
    if (!context)
        return -ENOMEM;
    /* Given room for a whole frame, zstd needs no window of its own. */
    unsigned long long stated = ZSTD_getFrameContentSize(data, size);
    size_t step = stated > OUTPUT_STEP && stated <= limit ? (size_t)stated : OUTPUT_STEP;
    ZSTD_inBuffer input = {.src = data, .size = size};
    size_t start = out->size;
    int error = 0;
    for (bool done = false; !done && !error; step = OUTPUT_STEP) {
        ZSTD_outBuffer output = {.dst = buffer_reserve(out, step), .size = step};
        if (!output.dst) {
            error = -ENOMEM;
            break;
        }
        size_t pending = ZSTD_decompressStream(context, &output, &input);
        out->size += output.pos;
        done = input.pos == input.size && pending == 0;
        if (ZSTD_isError(pending) || (!done && input.pos == input.size && output.pos < output.size))
            error = -EBADMSG;
        else if (out->size - start > limit)
            error = -EFBIG;
    }
    ZSTD_freeDCtx(context);
    return error;
}

int decompress_gz(const void *data, size_t size, size_t limit, struct buffer *out)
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
        int result = stream.next_out ? inflate(&stream, Z_NO_FLUSH) : Z_MEM_ERROR;
        out->size += OUTPUT_STEP - stream.avail_out;
        if (result == Z_STREAM_END) {
            /* As gzip does, this takes zeros after the last member for padding. */
            done = stream.avail_in == 0 || *stream.next_in == 0;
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
