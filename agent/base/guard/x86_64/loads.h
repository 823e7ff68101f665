#pragma once

#include "agent/base/guard/load.h"

GUARD_LOAD(guard_word, uintptr_t, "movq (%1), %0")
GUARD_LOAD(guard_u32, uint32_t, "movl (%1), %k0")
GUARD_LOAD(guard_u16, uint16_t, "movzwl (%1), %k0")
GUARD_LOAD(guard_u8, uint8_t, "movzbl (%1), %k0")

/* Return: the number of bytes left uncopied. */
static inline size_t guard_copy_bytes(void *to, uintptr_t from, size_t size)
{
    __asm__ volatile("1: rep movsb\n2:\n" GUARD_ENTRY : "+D"(to), "+S"(from), "+c"(size) : : "memory");
    return size;
}
