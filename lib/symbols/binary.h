/*
 * An ELF file of this machine's kind. Contents are read, never mapped: a file that shrinks gives an error instead of
 * SIGBUS, and no page of it stays in the process.
 */
#pragma once

#include <libelf.h>
#include <time.h>

#include "lib/util/buffer.h"
#include "ring/records.h"

struct binary {
    int fd;
    Elf *elf;
    uint64_t size;
    struct timespec modified;
    const Elf64_Phdr *segments;
    size_t segment_count;
    uint8_t build_id[RING_MAX_BUILD_ID]; /* its start, if it is longer */
    uint8_t build_id_length;
};

/* Takes over `fd`, also on failure. Each returns NULL for what is not such a file, or cannot be read. */
struct binary *binary_from_fd(int fd);
struct binary *binary_from_path(const char *path);
struct binary *binary_from_memory(const void *image, size_t size);
void binary_free(struct binary *binary);

bool binary_was_overwritten(const struct binary *binary);

/* Return: whether all `size` bytes were read. */
bool binary_read(const struct binary *binary, uint64_t offset, void *out, size_t size);

/* Appends bytes of the file to `out`. Return: whether all were read. */
bool binary_append(const struct binary *binary, uint64_t offset, uint64_t size, struct buffer *out);

/* Each returns NULL unless the section exists and its contents lie within the file. */
const Elf64_Shdr *binary_section_at(const struct binary *binary, size_t index);
const Elf64_Shdr *binary_section(const struct binary *binary, const char *name);

/* Calls `visit` on each record of a section, such as an Elf64_Sym, until it returns false. */
void binary_each_record(const struct binary *binary, const Elf64_Shdr *section, size_t record_size,
                        bool (*visit)(void *context, const void *record, size_t index), void *context);

enum {
    BINARY_MAX_NAME = 2048
};

/* Reads one entry of a symbol table, and its name without a version. A longer name is cut short. */
bool binary_symbol(const struct binary *binary, const Elf64_Shdr *table, size_t index, Elf64_Sym *symbol,
                   char name[BINARY_MAX_NAME]);

/* Fills in what identifies a library: the range and digest of its code, and its build id. */
bool binary_describe(const struct binary *binary, struct ring_name_mapping *mapping);

/* Whether this is the file that was loaded as `mapping`. */
bool binary_matches(const struct binary *binary, const struct ring_name_mapping *mapping);
