/* What identifies a library. The agent works it out from memory and the exporter from the file, so they must agree. */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <string.h>

#include "base/hex.h"
#include "ring/records.h"

#define LIBRARY_VDSO_PATH "[vdso]"

/* Equal for two mappings of the same code, wherever it was loaded from. Stored in unwind tables. */
struct library_key {
    uint32_t text_start;
    uint32_t text_end;
    uint32_t text_digest; /* 0 with a build id: a breakpoint changes the code in memory */
    uint32_t build_id_length;
    uint8_t build_id[RING_MAX_BUILD_ID];
};

static inline struct library_key library_key(const struct ring_name_mapping *mapping)
{
    struct library_key key = {.text_start = mapping->text_start, .text_end = mapping->text_end};

    key.build_id_length = mapping->build_id_length < RING_MAX_BUILD_ID ? mapping->build_id_length : RING_MAX_BUILD_ID;
    key.text_digest = key.build_id_length ? 0 : mapping->text_digest;
    memcpy(key.build_id, mapping->build_id, key.build_id_length);
    return key;
}

#define LIBRARY_ID_TEXT_SIZE (2 * RING_MAX_BUILD_ID + 1)

/* Writes the build id in hexadecimal: "" if there is none. */
static inline void library_format_build_id(const struct library_key *key, char text[LIBRARY_ID_TEXT_SIZE])
{
    hex_format(text, key->build_id, key->build_id_length);
}

static inline bool library_header_is_sound(const Elf64_Ehdr *header)
{
    return memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 && header->e_ident[EI_CLASS] == ELFCLASS64 &&
           header->e_ident[EI_DATA] == ELFDATA2LSB && (!header->e_phnum || header->e_phentsize == sizeof(Elf64_Phdr));
}

/*
 * Widens the mapping's range of code, which starts empty, to cover a segment if that is executable. The first such
 * segment sets `digested`: the number of bytes at `text_start` that make up the digest.
 */
static inline void library_add_segment(struct ring_name_mapping *mapping, const Elf64_Phdr *segment, uint32_t *digested)
{
    if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X) || !segment->p_filesz ||
        (segment->p_vaddr | segment->p_filesz | segment->p_offset) > UINT32_MAX ||
        segment->p_vaddr + segment->p_filesz > UINT32_MAX || segment->p_vaddr < mapping->text_end)
        return;
    if (!mapping->text_end) {
        mapping->text_start = (uint32_t)segment->p_vaddr;
        mapping->text_file_offset = (uint32_t)segment->p_offset;
        *digested = segment->p_filesz < RING_DIGEST_BYTES ? (uint32_t)segment->p_filesz : RING_DIGEST_BYTES;
    }
    mapping->text_end = (uint32_t)(segment->p_vaddr + segment->p_filesz);
}

struct library_note {
    uint64_t position;
    uint8_t length; /* at most RING_MAX_BUILD_ID; 0 if there is no such note */
};

/* Looks through the notes at `position`, which is whatever `read` takes: an address, or an offset in a file. */
static inline struct library_note library_find_build_id(bool (*read)(const void *, uint64_t, void *, size_t),
                                                        const void *source, uint64_t position, uint64_t size,
                                                        uint64_t alignment)
{
    const uint64_t padding = alignment == 8 ? 7 : 3;
    const unsigned max_notes = 64;
    struct {
        Elf64_Nhdr header;
        char owner[4];
    } note;
    uint64_t offset = 0;

    for (unsigned i = 0; i < max_notes && offset + sizeof(note) <= size; i++) {
        if (!read(source, position + offset, &note, sizeof(note)))
            break;
        offset = (offset + sizeof(note.header) + note.header.n_namesz + padding) & ~padding;
        if (note.header.n_type == NT_GNU_BUILD_ID && note.header.n_namesz == sizeof(note.owner) &&
            memcmp(note.owner, ELF_NOTE_GNU, sizeof(note.owner)) == 0 && offset + note.header.n_descsz <= size) {
            const uint32_t length = note.header.n_descsz;

            return (struct library_note){position + offset,
                                         (uint8_t)(length < RING_MAX_BUILD_ID ? length : RING_MAX_BUILD_ID)};
        }
        offset = (offset + note.header.n_descsz + padding) & ~padding;
    }
    return (struct library_note){0};
}

static inline uint64_t library_bias(const struct ring_name_mapping *mapping)
{
    return (uint64_t)mapping->bias_high << 32 | mapping->bias_low;
}
