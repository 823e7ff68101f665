#include "schema/unwind_table.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

uint32_t unwind_checksum(uintptr_t start, size_t size, unwind_load *load)
{
    uint32_t checksum = 1;

    for (size_t offset = 0; offset < size; offset += sizeof(uint32_t))
        checksum = ((checksum << 5 | checksum >> 27) ^ load(start + offset)) * 0x9e3779b1U;
    return checksum;
}

bool unwind_table_path(char *path, size_t size, const char *base, const char *folder, const struct library_key *key)
{
    char id[LIBRARY_ID_TEXT_SIZE];
    int length;

    library_format_build_id(key, id);
    if (!key->build_id_length)
        snprintf(id, sizeof(id), "text%08x", key->text_digest);
    length =
        snprintf(path, size, "%s%s/%s-%x-%x.v%d", base, folder, id, key->text_start, key->text_end, UNWIND_VERSION);
    return length > 0 && (size_t)length < size;
}

static bool header_fits(const struct unwind_header *header, const struct library_key *key, uint64_t size)
{
    return memcmp(header->magic, UNWIND_MAGIC, sizeof(header->magic)) == 0 && header->version == UNWIND_VERSION &&
           memcmp(&header->key, key, sizeof(*key)) == 0 && key->text_start < key->text_end && header->rule_count >= 1 &&
           header->rule_count <= UNWIND_MAX_RULES &&
           size == sizeof(*header) + header->rule_count * sizeof(struct unwind_rule) +
                       (unwind_block_count(key) + 1ULL + header->entry_count) * sizeof(uint32_t);
}

static int map_open_file(int fd, const struct library_key *key, unwind_load *load, struct unwind_table *table)
{
    struct unwind_header header;
    struct stat status;
    void *mapping;

    if (fstat(fd, &status) != 0)
        return -errno;
    if (!S_ISREG(status.st_mode) || status.st_uid != geteuid() || (status.st_mode & (S_IWGRP | S_IWOTH)) ||
        pread(fd, &header, sizeof(header), 0) != sizeof(header) || !header_fits(&header, key, (uint64_t)status.st_size))
        return -EPROTO;
    /* Writable, so that each page is copied now: a handler must never wait for the disk to bring one back. */
    mapping = mmap(NULL, (size_t)status.st_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_POPULATE, fd, 0);
    if (mapping == MAP_FAILED)
        return -errno;
    *table = (struct unwind_table){.rules = (uintptr_t)mapping + sizeof(header),
                                   .text_start = key->text_start,
                                   .text_size = key->text_end - key->text_start,
                                   .rule_count = header.rule_count,
                                   .entry_count = header.entry_count,
                                   .mapping = mapping,
                                   .size = (size_t)status.st_size};
    table->index = table->rules + header.rule_count * sizeof(struct unwind_rule);
    table->entries = table->index + (unwind_block_count(key) + 1) * sizeof(uint32_t);
    if (unwind_checksum(table->rules, table->size - sizeof(header), load) == header.checksum)
        return 0;
    unwind_table_unmap(table);
    return -EPROTO;
}

int unwind_table_map(const char *path, const struct library_key *key, unwind_load *load, struct unwind_table *table)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NOFOLLOW | O_NONBLOCK);
    int error;

    if (fd < 0)
        return -errno;
    error = map_open_file(fd, key, load, table);
    close(fd);
    return error;
}

void unwind_table_unmap(struct unwind_table *table)
{
    if (table->mapping)
        munmap(table->mapping, table->size);
    *table = (struct unwind_table){0};
}
