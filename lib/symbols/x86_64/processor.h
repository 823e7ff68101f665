#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define PROCESSOR_MACHINE EM_X86_64
#define PROCESSOR_FRAME_POINTER UNW_X86_64_RBP
#define PROCESSOR_PC UNW_X86_64_RIP

/* A stub is: endbr64 perhaps, a bnd prefix perhaps, then jmp *slot(%rip). */
static inline uint64_t processor_plt_slot(const uint8_t *stub, size_t size, uint64_t address)
{
    static const uint8_t endbr64[] = {0xf3, 0x0f, 0x1e, 0xfa};
    size_t at = size > sizeof(endbr64) && memcmp(stub, endbr64, sizeof(endbr64)) == 0 ? sizeof(endbr64) : 0;
    int32_t distance;

    if (at < size && stub[at] == 0xf2)
        at++;
    if (at + 6 > size || stub[at] != 0xff || stub[at + 1] != 0x25)
        return 0;
    memcpy(&distance, stub + at + 2, sizeof(distance));
    return address + at + 6 + (uint64_t)(int64_t)distance;
}

/* Functions are aligned to 16 bytes, so a shorter gap that ends on such a boundary has no room for one. */
static inline bool processor_is_padding(uint64_t start, uint64_t end)
{
    return end - start < 16 && end % 16 == 0;
}

struct eh_frame;

static inline void processor_prepare_function(struct eh_frame *frame, uint32_t index)
{
    (void)frame, (void)index;
}
