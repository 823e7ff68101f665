#include "lib/symbols/eh_frame.h"

#include <errno.h>
#include <string.h>

/* The one form of .eh_frame_hdr that linkers write. See the Linux Standard Base, "Exception Frames". */
struct header {
    uint8_t version;
    uint8_t frames_encoding;
    uint8_t count_encoding;
    uint8_t list_encoding;
    int32_t frames; /* from this field */
    uint32_t count;
};

enum {
    HEADER_VERSION = 1,
    SIGNED_4_FROM_HERE = 0x1b,
    UNSIGNED_4 = 0x03,
    SIGNED_4_FROM_HEADER = 0x3b,
    MAX_SIZE = 256 * 1024 * 1024,
};

static const Elf64_Phdr *find_segment(const struct binary *library, uint32_t type, const uint64_t *address)
{
    for (size_t i = 0; i < library->segment_count; i++) {
        const Elf64_Phdr *segment = &library->segments[i];

        if (segment->p_type == type && (!address || *address - segment->p_vaddr < segment->p_filesz))
            return segment;
    }
    return NULL;
}

static bool is_usable(const struct header *header, uint64_t size)
{
    return header->version == HEADER_VERSION && header->frames_encoding == SIGNED_4_FROM_HERE &&
           header->count_encoding == UNSIGNED_4 && header->list_encoding == SIGNED_4_FROM_HEADER &&
           sizeof(*header) + (uint64_t)header->count * EH_FRAME_ENTRY_SIZE <= size;
}

/* Copies what the file has of [start, end), as far as its segment goes. Return: whether it has any. */
static bool copy_range(const struct binary *library, struct eh_frame *frame, uint64_t start, uint64_t end)
{
    const Elf64_Phdr *segment = find_segment(library, PT_LOAD, &start);
    const uint64_t skipped = segment ? start - segment->p_vaddr : 0;

    if (!segment)
        return false;
    if (end - start > segment->p_filesz - skipped)
        end = start + segment->p_filesz - skipped;
    return binary_read(library, segment->p_offset + skipped, frame->bytes.data + (start - frame->address), end - start);
}

int eh_frame_load(const struct binary *library, struct eh_frame *frame)
{
    const Elf64_Phdr *list = find_segment(library, PT_GNU_EH_FRAME, NULL), *holder;
    uint64_t frames, frames_end, list_end, end;
    struct header header;

    *frame = (struct eh_frame){0};
    if (!list || !binary_read(library, list->p_offset, &header, sizeof(header)) || !is_usable(&header, list->p_filesz))
        return 0;
    frames = list->p_vaddr + offsetof(struct header, frames) + (uint64_t)(int64_t)header.frames;
    holder = find_segment(library, PT_LOAD, &frames);
    if (!holder || (list->p_vaddr | list->p_filesz | holder->p_vaddr | holder->p_filesz) > UINT32_MAX ||
        list->p_filesz > library->size)
        return 0;

    /* Nothing records where .eh_frame ends, and it may lie before the list or after it. */
    frames_end = holder->p_vaddr + holder->p_filesz;
    list_end = list->p_vaddr + list->p_filesz;
    frame->address = frames < list->p_vaddr ? frames : list->p_vaddr;
    end = frames_end > list_end ? frames_end : list_end;
    if (end - frame->address > MAX_SIZE)
        return 0;
    if (!buffer_reserve(&frame->bytes, end - frame->address))
        return -ENOMEM;
    frame->bytes.size = end - frame->address;
    memset(frame->bytes.data, 0, frame->bytes.size);
    if (!copy_range(library, frame, frames, frames_end) || !copy_range(library, frame, list->p_vaddr, list_end))
        return -EIO;
    frame->header = list->p_vaddr;
    frame->list = list->p_vaddr + sizeof(header);
    frame->count = header.count;
    return 0;
}

void eh_frame_release(struct eh_frame *frame)
{
    buffer_release(&frame->bytes);
    *frame = (struct eh_frame){0};
}

uint64_t eh_frame_function(const struct eh_frame *frame, uint32_t index)
{
    const int32_t distance = (int32_t)eh_frame_word(frame, frame->list + (uint64_t)index * EH_FRAME_ENTRY_SIZE);

    return frame->header + (uint64_t)(int64_t)distance;
}

uint64_t eh_frame_word(const struct eh_frame *frame, uint64_t address)
{
    const uint64_t offset = address - frame->address;
    uint64_t word = 0;

    if (offset < frame->bytes.size && frame->bytes.size - offset >= sizeof(word)) {
        memcpy(&word, frame->bytes.data + offset, sizeof(word));
        return word;
    }
    for (unsigned i = 0; i < sizeof(word); i++)
        if (offset + i < frame->bytes.size)
            word |= (uint64_t)frame->bytes.data[offset + i] << 8 * i;
    return word;
}
