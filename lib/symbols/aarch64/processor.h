#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define PROCESSOR_MACHINE EM_AARCH64
#define PROCESSOR_FRAME_POINTER UNW_AARCH64_X29
#define PROCESSOR_PC UNW_AARCH64_PC

/* A stub is: bti c perhaps, then adrp x16, page; ldr x17, [x16, offset]. */
static inline uint64_t processor_plt_slot(const uint8_t *stub, size_t size, uint64_t address)
{
    const uint32_t bti_c = 0xd503245f;
    uint32_t code[3];

    if (size < sizeof(code))
        return 0;
    memcpy(code, stub, sizeof(code));

    const size_t at = code[0] == bti_c;
    const uint64_t pages = (code[at] >> 5 & 0x7ffff) << 2 | (code[at] >> 29 & 3);

    if ((code[at] & 0x9f00001f) != 0x90000010 || (code[at + 1] & 0xffc003ff) != 0xf9400211)
        return 0;
    return ((address + at * sizeof(*code)) & ~0xfffULL) + (uint64_t)((int64_t)(pages << 43) >> 31) +
           (code[at + 1] >> 10 & 0xfff) * sizeof(uint64_t);
}

/* Functions are aligned to 16 bytes at most, and what else fits in a shorter gap is too small to matter. */
static inline bool processor_is_padding(uint64_t start, uint64_t end)
{
    return end - start < 16 && end % 16 == 0;
}

struct eh_frame;

/* Blanks the notes that a return address is signed: libunwind 1.6 gives up at one, and the agent strips them all. */
void processor_prepare_function(struct eh_frame *frame, uint32_t index);
