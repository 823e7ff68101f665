#include "lib/symbols/image.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "schema/library.h"

enum {
    MAX_SEGMENTS = 32,
    MAX_DYNAMIC_ENTRIES = 512,
    MAX_SYMBOLS = 1024 * 1024,
    MAX_COPIED = 16 * 1024 * 1024, /* the copy stays in memory */
    CHUNK = 32 * 1024,
    SYMBOLS_SECTION = 1,
    STRINGS_SECTION = 2,
};

struct image {
    int memory, copy;
    uint64_t bias;
    Elf64_Ehdr header;
    Elf64_Phdr segments[MAX_SEGMENTS];
};

/* Addresses are the file's own. */
struct exports {
    uint64_t symbols, strings, strings_size, hash, gnu_hash;
};

static bool peek(const struct image *image, uint64_t address, void *out, size_t size)
{
    return pread(image->memory, out, size, (off_t)(image->bias + address)) == (ssize_t)size;
}

static uint32_t peek_u32(const struct image *image, uint64_t address)
{
    uint32_t value;

    return peek(image, address, &value, sizeof(value)) ? value : 0;
}

static bool put(const struct image *image, uint64_t offset, const void *data, size_t size)
{
    return offset <= UINT32_MAX && pwrite(image->copy, data, size, (off_t)offset) == (ssize_t)size;
}

static bool copy_segments(const struct image *image)
{
    uint8_t chunk[CHUNK];
    uint64_t total = 0;

    for (const Elf64_Phdr *segment = image->segments; segment < image->segments + image->header.e_phnum; segment++) {
        if (segment->p_type != PT_LOAD || (segment->p_flags & PF_W))
            continue;
        if (segment->p_filesz > MAX_COPIED - total)
            return false;
        total += segment->p_filesz;
        for (uint64_t done = 0; done < segment->p_filesz; done += CHUNK) {
            const size_t size = segment->p_filesz - done < CHUNK ? segment->p_filesz - done : CHUNK;

            if (!peek(image, segment->p_vaddr + done, chunk, size) ||
                !put(image, segment->p_offset + done, chunk, size))
                return false;
        }
    }
    return true;
}

/* Return: where an address lies in the copy; an offset past the end of any file if it is not there. */
static uint64_t offset_of(const struct image *image, uint64_t address)
{
    for (const Elf64_Phdr *segment = image->segments; segment < image->segments + image->header.e_phnum; segment++)
        if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W) && address - segment->p_vaddr < segment->p_filesz)
            return segment->p_offset + (address - segment->p_vaddr);
    return UINT64_MAX;
}

static struct exports find_exports(const struct image *image)
{
    struct exports exports = {0};
    uint64_t dynamic = 0;
    Elf64_Dyn entry;

    for (size_t i = 0; i < image->header.e_phnum; i++)
        if (image->segments[i].p_type == PT_DYNAMIC)
            dynamic = image->segments[i].p_vaddr;
    for (size_t i = 0; dynamic && i < MAX_DYNAMIC_ENTRIES; i++) {
        if (!peek(image, dynamic + i * sizeof(entry), &entry, sizeof(entry)) || entry.d_tag == DT_NULL)
            break;
        /* glibc adds the bias to these in place, and musl does not. */
        const uint64_t address = entry.d_un.d_ptr - (entry.d_un.d_ptr >= image->bias ? image->bias : 0);

        if (entry.d_tag == DT_SYMTAB)
            exports.symbols = address;
        else if (entry.d_tag == DT_STRTAB)
            exports.strings = address;
        else if (entry.d_tag == DT_STRSZ)
            exports.strings_size = entry.d_un.d_val;
        else if (entry.d_tag == DT_HASH)
            exports.hash = address;
        else if (entry.d_tag == DT_GNU_HASH)
            exports.gnu_hash = address;
    }
    return exports;
}

/* Only the hash table tells. In the GNU kind, the last symbol ends the chain that starts last, by its lowest bit. */
static uint64_t count_symbols(const struct image *image, const struct exports *exports)
{
    struct {
        uint32_t bucket_count, first_symbol, filter_words, filter_shift;
    } table;
    uint64_t buckets, chains, last = 0;

    if (exports->hash)
        return peek_u32(image, exports->hash + sizeof(uint32_t));
    if (!exports->gnu_hash || !peek(image, exports->gnu_hash, &table, sizeof(table)) ||
        table.bucket_count > MAX_SYMBOLS)
        return 0;
    buckets = exports->gnu_hash + sizeof(table) + table.filter_words * sizeof(uint64_t);
    chains = buckets + table.bucket_count * sizeof(uint32_t);
    /* Symbols are sorted by bucket, and an empty bucket holds 0. */
    for (uint32_t bucket = table.bucket_count; bucket && !last; bucket--)
        last = peek_u32(image, buckets + (bucket - 1) * sizeof(uint32_t));
    for (; last && last >= table.first_symbol && last < MAX_SYMBOLS; last++)
        if (peek_u32(image, chains + (last - table.first_symbol) * sizeof(uint32_t)) & 1)
            return last + 1;
    return 0;
}

/* Section headers are never loaded. New ones go where the header says, since the header may be part of the digest. */
static bool add_sections(const struct image *image)
{
    static const char names[] = "\0.dynsym";
    const Elf64_Ehdr *header = &image->header;
    const struct exports exports = find_exports(image);
    const uint64_t end = header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr);
    const Elf64_Shdr symbols = {.sh_name = 1,
                                .sh_type = SHT_DYNSYM,
                                .sh_offset = offset_of(image, exports.symbols),
                                .sh_size = count_symbols(image, &exports) * sizeof(Elf64_Sym),
                                .sh_link = STRINGS_SECTION};
    const Elf64_Shdr strings = {
        .sh_type = SHT_STRTAB, .sh_offset = offset_of(image, exports.strings), .sh_size = exports.strings_size};
    const Elf64_Shdr section_names = {.sh_type = SHT_STRTAB, .sh_offset = end, .sh_size = sizeof(names)};

    if (header->e_shstrndx <= STRINGS_SECTION || header->e_shstrndx >= header->e_shnum)
        return true;
    return put(image, header->e_shoff + SYMBOLS_SECTION * sizeof(Elf64_Shdr), &symbols, sizeof(symbols)) &&
           put(image, header->e_shoff + STRINGS_SECTION * sizeof(Elf64_Shdr), &strings, sizeof(strings)) &&
           put(image, header->e_shoff + header->e_shstrndx * sizeof(Elf64_Shdr), &section_names, sizeof(Elf64_Shdr)) &&
           put(image, end, names, sizeof(names));
}

/* The first page is read before and after, in case another library takes the place meanwhile. */
static bool make_copy(struct image *image)
{
    uint8_t before[RING_DIGEST_BYTES], after[RING_DIGEST_BYTES];
    Elf64_Ehdr *header = &image->header;

    return peek(image, 0, before, sizeof(before)) && peek(image, 0, header, sizeof(*header)) &&
           library_header_is_sound(header) && header->e_phnum <= MAX_SEGMENTS &&
           peek(image, header->e_phoff, image->segments, header->e_phnum * sizeof(Elf64_Phdr)) &&
           copy_segments(image) && add_sections(image) && peek(image, 0, after, sizeof(after)) &&
           memcmp(before, after, sizeof(before)) == 0;
}

struct binary *image_from_process(pid_t process, uint64_t bias)
{
    struct image image = {.bias = bias};
    char path[32];
    bool copied;

    snprintf(path, sizeof(path), "/proc/%d/mem", process);
    image.memory = open(path, O_RDONLY | O_CLOEXEC);
    if (image.memory < 0)
        return NULL;
    image.copy = memfd_create("ringprof-library", MFD_CLOEXEC);
    copied = image.copy >= 0 && make_copy(&image);
    close(image.memory);
    if (copied)
        return binary_from_fd(image.copy);
    if (image.copy >= 0)
        close(image.copy);
    return NULL;
}
