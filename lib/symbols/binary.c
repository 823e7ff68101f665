#include "lib/symbols/binary.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/symbols/processor.h"
#include "lib/util/file.h"
#include "schema/library.h"

enum {
    RECORDS_CHUNK = 32 * 1024
};

static bool lies_within(const struct binary *binary, uint64_t offset, uint64_t size)
{
    return offset <= binary->size && size <= binary->size - offset;
}

bool binary_read(const struct binary *binary, uint64_t offset, void *out, size_t size)
{
    return lies_within(binary, offset, size) &&
           TEMP_FAILURE_RETRY(pread(binary->fd, out, size, (off_t)offset)) == (ssize_t)size;
}

bool binary_append(const struct binary *binary, uint64_t offset, uint64_t size, struct buffer *out)
{
    uint8_t *room = lies_within(binary, offset, size) ? buffer_reserve(out, size) : NULL;

    if (!room || !binary_read(binary, offset, room, size))
        return false;
    out->size += size;
    return true;
}

static bool read_note_bytes(const void *binary, uint64_t offset, void *out, size_t size)
{
    return binary_read(binary, offset, out, size);
}

static void find_build_id(struct binary *binary)
{
    /* A separate debug file keeps the note's section, but its segments may describe the library instead. */
    const Elf64_Shdr *section = binary_section(binary, ".note.gnu.build-id");
    struct library_note note = {0};

    if (section)
        note = library_find_build_id(read_note_bytes, binary, section->sh_offset, section->sh_size, 4);
    for (size_t i = 0; i < binary->segment_count && !note.length; i++) {
        const Elf64_Phdr *segment = &binary->segments[i];

        if (segment->p_type == PT_NOTE)
            note =
                library_find_build_id(read_note_bytes, binary, segment->p_offset, segment->p_filesz, segment->p_align);
    }
    if (binary_read(binary, note.position, binary->build_id, note.length))
        binary->build_id_length = note.length;
}

static void start_libelf(void)
{
    elf_version(EV_CURRENT);
}

struct binary *binary_from_fd(int fd)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct binary *binary = fd < 0 ? NULL : calloc(1, sizeof(*binary));
    struct stat status;
    Elf64_Ehdr header;

    if (!binary) {
        if (fd >= 0)
            close(fd);
        return NULL;
    }
    binary->fd = fd;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
        goto fail;
    binary->size = (uint64_t)status.st_size;
    binary->modified = status.st_mtim;
    if (!binary_read(binary, 0, &header, sizeof(header)) || !library_header_is_sound(&header) ||
        header.e_machine != PROCESSOR_MACHINE)
        goto fail;
    pthread_once(&once, start_libelf);
    binary->elf = elf_begin(fd, ELF_C_READ, NULL);
    if (!binary->elf)
        goto fail;
    binary->segments = elf64_getphdr(binary->elf);
    if (!binary->segments || elf_getphdrnum(binary->elf, &binary->segment_count) != 0)
        binary->segment_count = 0;
    find_build_id(binary);
    return binary;
fail:
    binary_free(binary);
    return NULL;
}

struct binary *binary_from_path(const char *path)
{
    struct stat status;

    /* Merely opening a device or a pipe can block, or have effects. */
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    return binary_from_fd(open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK));
}

struct binary *binary_from_memory(const void *image, size_t size)
{
    int fd = memfd_create("ringprof-binary", MFD_CLOEXEC);

    if (fd >= 0 && file_write_all(fd, image, size) != 0) {
        close(fd);
        return NULL;
    }
    return binary_from_fd(fd);
}

void binary_free(struct binary *binary)
{
    if (!binary)
        return;
    elf_end(binary->elf);
    close(binary->fd);
    free(binary);
}

bool binary_was_overwritten(const struct binary *binary)
{
    struct stat status;

    return fstat(binary->fd, &status) != 0 || (uint64_t)status.st_size != binary->size ||
           status.st_mtim.tv_sec != binary->modified.tv_sec || status.st_mtim.tv_nsec != binary->modified.tv_nsec;
}

const Elf64_Shdr *binary_section_at(const struct binary *binary, size_t index)
{
    const Elf64_Shdr *section = elf64_getshdr(elf_getscn(binary->elf, index));

    if (!section || section->sh_type == SHT_NULL || section->sh_type == SHT_NOBITS ||
        (section->sh_flags & SHF_COMPRESSED))
        return NULL;
    return lies_within(binary, section->sh_offset, section->sh_size) ? section : NULL;
}

const Elf64_Shdr *binary_section(const struct binary *binary, const char *name)
{
    size_t count, names;

    if (elf_getshdrnum(binary->elf, &count) != 0 || elf_getshdrstrndx(binary->elf, &names) != 0 ||
        !binary_section_at(binary, names))
        return NULL;
    for (size_t i = 1; i < count; i++) {
        const Elf64_Shdr *section = binary_section_at(binary, i);
        const char *found = section ? elf_strptr(binary->elf, names, section->sh_name) : NULL;

        if (found && strcmp(found, name) == 0)
            return section;
    }
    return NULL;
}

void binary_each_record(const struct binary *binary, const Elf64_Shdr *section, size_t record_size,
                        bool (*visit)(void *context, const void *record, size_t index), void *context)
{
    const size_t count = section->sh_size / record_size, step = RECORDS_CHUNK / record_size;
    uint8_t *chunk = malloc(RECORDS_CHUNK);

    for (size_t i = 0; chunk && i < count; i++) {
        const size_t wanted = (count - i < step ? count - i : step) * record_size;

        if (i % step == 0 && !binary_read(binary, section->sh_offset + i * record_size, chunk, wanted))
            break;
        if (!visit(context, chunk + i % step * record_size, i))
            break;
    }
    free(chunk);
}

bool binary_symbol(const struct binary *binary, const Elf64_Shdr *table, size_t index, Elf64_Sym *symbol,
                   char name[BINARY_MAX_NAME])
{
    const Elf64_Shdr *strings = binary_section_at(binary, table->sh_link);
    size_t length;

    if (!strings || index >= table->sh_size / sizeof(*symbol) ||
        !binary_read(binary, table->sh_offset + index * sizeof(*symbol), symbol, sizeof(*symbol)) ||
        symbol->st_name >= strings->sh_size)
        return false;
    length = strings->sh_size - symbol->st_name;
    if (length >= BINARY_MAX_NAME)
        length = BINARY_MAX_NAME - 1;
    if (!binary_read(binary, strings->sh_offset + symbol->st_name, name, length))
        return false;
    name[length] = '\0';
    name[strcspn(name, "@")] = '\0';
    return name[0] != '\0';
}

bool binary_describe(const struct binary *binary, struct ring_name_mapping *mapping)
{
    uint8_t text[RING_DIGEST_BYTES];
    uint32_t digested = 0;

    mapping->text_start = mapping->text_end = 0;
    for (size_t i = 0; i < binary->segment_count; i++)
        library_add_segment(mapping, &binary->segments[i], &digested);
    if (!digested || !binary_read(binary, mapping->text_file_offset, text, digested))
        return false;
    mapping->text_digest = ring_text_digest(text, digested);
    mapping->build_id_length = binary->build_id_length;
    memcpy(mapping->build_id, binary->build_id, sizeof(mapping->build_id));
    return true;
}

bool binary_matches(const struct binary *binary, const struct ring_name_mapping *mapping)
{
    struct ring_name_mapping own = {0};
    struct library_key own_key, wanted_key;

    if (!binary_describe(binary, &own))
        return false;
    /* The agent sees no note that is outside every segment. */
    if (!mapping->build_id_length)
        own.build_id_length = 0;
    own_key = library_key(&own);
    wanted_key = library_key(mapping);
    return memcmp(&own_key, &wanted_key, sizeof(own_key)) == 0;
}
