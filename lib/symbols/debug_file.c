#include "lib/symbols/debug_file.h"

#include <limits.h>
#include <lzma.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "lib/util/array.h"

enum {
    CHUNK = 32 * 1024,
    MAX_CHECKSUMMED = 512 * 1024 * 1024, /* the checksum holds up a window */
    MAX_UNPACKED = 64 * 1024 * 1024,
    MAX_DECODER_MEMORY = 128 * 1024 * 1024,
};

struct debug_link {
    char name[NAME_MAX + 1];
    uint32_t checksum;
};

/* The section holds a file's name, padding, and in its last four bytes that file's CRC-32. */
static bool read_link(const struct binary *library, struct debug_link *link)
{
    const Elf64_Shdr *section = binary_section(library, ".gnu_debuglink");
    const size_t length = section ? section->sh_size - sizeof(link->checksum) : 0;

    return length > 0 && length <= sizeof(link->name) && binary_read(library, section->sh_offset, link->name, length) &&
           binary_read(library, section->sh_offset + length, &link->checksum, sizeof(link->checksum)) &&
           link->name[length - 1] == '\0' && !strchr(link->name, '/');
}

static bool has_checksum(const struct binary *file, uint32_t wanted)
{
    uint8_t chunk[CHUNK];
    uLong checksum = 0;

    if (file->size > MAX_CHECKSUMMED)
        return false;
    for (uint64_t offset = 0; offset < file->size; offset += CHUNK) {
        const uInt size = file->size - offset < CHUNK ? (uInt)(file->size - offset) : CHUNK;

        if (!binary_read(file, offset, chunk, size))
            return false;
        checksum = crc32(checksum, chunk, size);
    }
    return checksum == wanted;
}

static bool belongs_to(const struct binary *file, const struct binary *library, const struct debug_link *link)
{
    if (!library->build_id_length)
        return has_checksum(file, link->checksum);
    return file->build_id_length == library->build_id_length &&
           memcmp(file->build_id, library->build_id, library->build_id_length) == 0;
}

/* Empties `path` for the next candidate. */
static struct binary *try_candidate(struct buffer *path, const struct binary *library, const struct debug_link *link)
{
    struct binary *file = binary_from_path(buffer_text(path));

    buffer_release(path);
    if (file && binary_section(file, ".symtab") && belongs_to(file, library, link))
        return file;
    binary_free(file);
    return NULL;
}

struct binary *debug_file_find(const struct binary *library, const char *path, const char *root)
{
    const struct {
        const char *before, *after;
    } places[] = {{"", ""}, {"", "/.debug"}, {root, ""}};
    struct buffer candidate = {0};
    struct debug_link link = {0};
    struct binary *file = NULL;
    char *folder;

    if (library->build_id_length) {
        buffer_printf(&candidate, "%s/.build-id/%02x/", root, library->build_id[0]);
        buffer_append_hex(&candidate, library->build_id + 1, library->build_id_length - 1U);
        buffer_append_text(&candidate, ".debug");
        file = try_candidate(&candidate, library, &link);
    }
    folder = !file && read_link(library, &link) ? realpath(path, NULL) : NULL;
    if (!folder)
        return file;
    *strrchr(folder, '/') = '\0';
    for (size_t i = 0; i < COUNT_OF(places) && !file; i++) {
        buffer_printf(&candidate, "%s%s%s/%s", places[i].before, folder, places[i].after, link.name);
        file = try_candidate(&candidate, library, &link);
    }
    free(folder);
    return file;
}

static bool decompress_xz(const struct buffer *packed, struct buffer *out)
{
    lzma_stream stream = LZMA_STREAM_INIT;
    lzma_ret result = lzma_stream_decoder(&stream, MAX_DECODER_MEMORY, 0);

    stream.next_in = packed->data;
    stream.avail_in = packed->size;
    while (result == LZMA_OK && out->size < MAX_UNPACKED && (stream.next_out = buffer_reserve(out, CHUNK))) {
        stream.avail_out = CHUNK;
        result = lzma_code(&stream, LZMA_FINISH);
        out->size += CHUNK - stream.avail_out;
    }
    lzma_end(&stream);
    return result == LZMA_STREAM_END;
}

struct binary *debug_file_unpack(const struct binary *library)
{
    const Elf64_Shdr *section = binary_section(library, ".gnu_debugdata");
    struct buffer packed = {0}, image = {0};
    struct binary *file = NULL;

    if (section && binary_append(library, section->sh_offset, section->sh_size, &packed) &&
        decompress_xz(&packed, &image))
        file = binary_from_memory(image.data, image.size);
    buffer_release(&packed);
    buffer_release(&image);
    if (file && binary_section(file, ".symtab"))
        return file;
    binary_free(file);
    return NULL;
}
