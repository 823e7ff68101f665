#include "exporter/identity/jar.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "lib/util/file.h"

/* Sizes, and offsets of fields, in ZIP's three kinds of record. */
enum {
    END_SIZE = 22,
    END_DIRECTORY_SIZE = 12,
    END_DIRECTORY_OFFSET = 16,
    COMMENT_MAX = 65535,
    DIRECTORY_MAX = 16 << 20,

    ENTRY_SIZE = 46,
    ENTRY_METHOD = 10,
    ENTRY_PACKED_SIZE = 20,
    ENTRY_PLAIN_SIZE = 24,
    ENTRY_NAME_LENGTH = 28,
    ENTRY_EXTRA_LENGTH = 30,
    ENTRY_COMMENT_LENGTH = 32,
    ENTRY_LOCAL_OFFSET = 42,

    LOCAL_SIZE = 30,
    LOCAL_NAME_LENGTH = 26,
    LOCAL_EXTRA_LENGTH = 28,
};

struct jar {
    int fd;
    bool is_folder;
    off_t start; /* a launch script may come first */
    struct buffer directory;
};

static uint32_t u16_at(const uint8_t *bytes)
{
    return (uint32_t)bytes[0] | (uint32_t)bytes[1] << 8;
}

static uint32_t u32_at(const uint8_t *bytes)
{
    return u16_at(bytes) | u16_at(bytes + 2) << 16;
}

static bool read_at(int fd, off_t offset, size_t size, struct buffer *out)
{
    out->size = 0;
    uint8_t *room = buffer_reserve(out, size + 1);
    if (!room || pread(fd, room, size, offset) != (ssize_t)size)
        return false;
    out->size = size;
    return true;
}

static bool read_directory(struct jar *jar, off_t file_size)
{
    const off_t tail = MAX(file_size - END_SIZE - COMMENT_MAX, 0);
    struct buffer *bytes = &jar->directory;

    if (file_size < END_SIZE || !read_at(jar->fd, tail, (size_t)(file_size - tail), bytes))
        return false;
    for (size_t at = bytes->size - END_SIZE + 1; at-- > 0;) {
        if (memcmp(bytes->data + at, "PK\5\6", 4) != 0)
            continue;
        const uint32_t size = u32_at(bytes->data + at + END_DIRECTORY_SIZE);
        const off_t directory = tail + (off_t)at - size;

        jar->start = directory - u32_at(bytes->data + at + END_DIRECTORY_OFFSET);
        return size <= DIRECTORY_MAX && read_at(jar->fd, directory, size, bytes);
    }
    return false;
}

/* Opening a pipe or a device could block, or disturb it. Return: a descriptor, or -1. */
static int open_plain(int folder, const char *path, struct stat *status)
{
    if (fstatat(folder, path, status, 0) != 0 || (!S_ISREG(status->st_mode) && !S_ISDIR(status->st_mode)))
        return -1;
    return openat(folder, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

struct jar *jar_open(const char *path)
{
    struct jar *jar = calloc(1, sizeof(*jar));
    struct stat status;

    if (!jar)
        return NULL;
    jar->fd = open_plain(AT_FDCWD, path, &status);
    jar->is_folder = jar->fd >= 0 && S_ISDIR(status.st_mode);
    if (jar->is_folder || (jar->fd >= 0 && read_directory(jar, status.st_size)))
        return jar;
    jar_close(jar);
    return NULL;
}

void jar_close(struct jar *jar)
{
    if (!jar)
        return;
    if (jar->fd >= 0)
        close(jar->fd);
    buffer_release(&jar->directory);
    free(jar);
}

static bool inflate_into(const struct buffer *packed, uint32_t size, struct buffer *out)
{
    z_stream stream = {.next_in = packed->data, .avail_in = (uInt)packed->size, .avail_out = size};

    stream.next_out = buffer_reserve(out, (size_t)size + 1);
    if (!stream.next_out || inflateInit2(&stream, -MAX_WBITS) != Z_OK)
        return false;
    const bool whole = inflate(&stream, Z_FINISH) == Z_STREAM_END;
    out->size = whole ? stream.total_out : 0;
    inflateEnd(&stream);
    return whole;
}

static bool unpack(const struct jar *jar, const uint8_t *entry, struct buffer *out)
{
    const uint32_t packed_size = u32_at(entry + ENTRY_PACKED_SIZE);
    const uint32_t plain_size = u32_at(entry + ENTRY_PLAIN_SIZE);
    off_t at = jar->start + u32_at(entry + ENTRY_LOCAL_OFFSET);
    struct buffer packed = {0};
    bool sound = MAX(packed_size, plain_size) <= JAR_ENTRY_MAX && read_at(jar->fd, at, LOCAL_SIZE, &packed) &&
                 memcmp(packed.data, "PK\3\4", 4) == 0;

    if (sound) {
        at += LOCAL_SIZE + u16_at(packed.data + LOCAL_NAME_LENGTH) + u16_at(packed.data + LOCAL_EXTRA_LENGTH);
        if (u16_at(entry + ENTRY_METHOD) == Z_DEFLATED)
            sound = read_at(jar->fd, at, packed_size, &packed) && inflate_into(&packed, plain_size, out);
        else
            sound = u16_at(entry + ENTRY_METHOD) == 0 && read_at(jar->fd, at, packed_size, out);
    }
    buffer_release(&packed);
    return sound;
}

static bool read_from_folder(const struct jar *jar, const char *name, struct buffer *out)
{
    struct stat status;
    const int fd = open_plain(jar->fd, name, &status);
    const bool found = fd >= 0 && file_read_fd(fd, JAR_ENTRY_MAX, out) == 0;

    if (fd >= 0)
        close(fd);
    return found;
}

bool jar_read(const struct jar *jar, const char *name, struct buffer *out)
{
    out->size = 0;
    if (jar && jar->is_folder)
        return read_from_folder(jar, name, out);
    for (size_t at = 0; jar && at + ENTRY_SIZE + strlen(name) <= jar->directory.size;) {
        const uint8_t *entry = jar->directory.data + at;
        const size_t length = u16_at(entry + ENTRY_NAME_LENGTH);

        if (memcmp(entry, "PK\1\2", 4) != 0)
            break;
        if (length == strlen(name) && memcmp(entry + ENTRY_SIZE, name, length) == 0)
            return unpack(jar, entry, out);
        at += ENTRY_SIZE + length + u16_at(entry + ENTRY_EXTRA_LENGTH) + u16_at(entry + ENTRY_COMMENT_LENGTH);
    }
    return false;
}
