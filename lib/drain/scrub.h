/* Takes what may be secret out of a chunk of the JVM's own recorder. */
#pragma once

#include "lib/util/buffer.h"

struct scrub_result {
    int64_t start, duration; /* epoch ns, ns */
    const char *failure;     /* on failure, in words */
    char unvetted[64];       /* the type of an event that was left out for text of an unknown kind; or "" */
};

/*
 * scrub_chunk() - write to `out`, which starts empty, a finished chunk with all events of the one at `data` but those
 * of ring_bridge_is_private(), and with only those pooled strings that are still used. Events with text that is not
 * vetted are left out too, unless `keep`, the setting jvm.keep, lists them.
 * An unfinished chunk is taken as far as its last flush.
 * Return: 0; -ENODATA if it was never flushed; -ENOMEM; or an error of jfr_chunk_open().
 */
int scrub_chunk(const uint8_t *data, size_t size, const char *keep, struct buffer *out, struct scrub_result *result);
