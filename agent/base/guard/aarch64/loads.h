#pragma once

#include "agent/base/guard/load.h"

GUARD_LOAD(guard_word, uintptr_t, "ldr %0, [%1]")
GUARD_LOAD(guard_u32, uint32_t, "ldr %w0, [%1]")
GUARD_LOAD(guard_u16, uint16_t, "ldrh %w0, [%1]")
GUARD_LOAD(guard_u8, uint8_t, "ldrb %w0, [%1]")

/* Return: the number of bytes left uncopied. */
static inline size_t guard_copy_bytes(void *to, uintptr_t from, size_t size)
{
    uint32_t byte;

    __asm__ volatile("cbz %2, 2f\n"
                     "1: ldrb %w3, [%1], #1\n"
                     "strb %w3, [%0], #1\n"
                     "sub %2, %2, #1\n"
                     "cbnz %2, 1b\n"
                     "2:\n" GUARD_ENTRY
                     : "+&r"(to), "+&r"(from), "+&r"(size), "=&r"(byte)
                     :
                     : "memory");
    return size;
}
