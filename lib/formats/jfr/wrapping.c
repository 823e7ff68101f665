#include "lib/formats/jfr/wrapping.h"

#include <string.h>

#include "lib/formats/jfr/format.h"
#include "lib/util/compress.h"

#define PIPE_IT(what, command) "it is " what "; unpack it first, or pipe it in: " command " | ringprof top -"

static const struct jfr_wrapping wrappings[] = {
    {0, "\x28\xb5\x2f\xfd", decompress_zstd, "it unpacks to more than 1 GiB: unpack it with zstd first"},
    {0, "\x1f\x8b", decompress_gz, "it unpacks to more than 1 GiB: unpack it with gunzip first"},
    {0, "PK\3\4", NULL, PIPE_IT("a zip archive", "unzip -p FILE '*.jfr'")},
    {0, "\3757zXZ", NULL, PIPE_IT("compressed with xz", "xz -dc FILE")},
    {0, "BZh", NULL, PIPE_IT("compressed with bzip2", "bzip2 -dc FILE")},
    {0, "\x04\x22\x4d\x18", NULL, PIPE_IT("compressed with lz4", "lz4 -dc FILE")},
    {0, "\x02\x21\x4c\x18", NULL, PIPE_IT("compressed with lz4", "lz4 -dc FILE")},
    {0, "7z\xbc\xaf\x27\x1c", NULL, PIPE_IT("a 7z archive", "7z x -so FILE")},
    {257, "ustar", NULL, PIPE_IT("a tar archive", "tar -xOf FILE --wildcards '*.jfr'")},
};

static bool has_at(const uint8_t *data, size_t size, size_t at, const char *magic)
{
    return size >= at + strlen(magic) && memcmp(data + at, magic, strlen(magic)) == 0;
}

const struct jfr_wrapping *jfr_wrapping_of(const uint8_t *data, size_t size)
{
    if (size >= sizeof(JFR_MAGIC) && memcmp(data, JFR_MAGIC, sizeof(JFR_MAGIC)) == 0)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(wrappings); i++) {
        if (has_at(data, size, wrappings[i].magic_at, wrappings[i].magic))
            return &wrappings[i];
    }
    return NULL;
}
