/* Reads back the stored chunks of the JVM's own recorder. */
#pragma once

#include "lib/store/name.h"
#include "lib/util/buffer.h"

/*
 * stored_chunk_read() - append one chunk of an open jvm/ folder, decompressed. On failure `out` gains nothing.
 * Return: 0; -EFBIG for more than `limit` bytes; -EBADMSG; or as store_open_file().
 */
int stored_chunk_read(int folder, const struct store_name *name, size_t limit, struct buffer *out);

/*
 * stored_chunks_of_window() - append the chunks that were stored with the window whose .jfr.zst is at `path`, in order.
 * One that is damaged, gone, or would make more than `limit` bytes is left out.
 * Return: 0, also if there are none; or -ENOMEM.
 */
int stored_chunks_of_window(const char *path, size_t limit, struct buffer *out);
