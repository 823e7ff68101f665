/* A reference of generational ZGC on x86-64: one of bits 12 to 15 is set, and the address starts just above it. */
#pragma once

#include <stdint.h>

enum {
    REMAP_SHIFT = 12,
    REMAP_BITS = 0xf,
};

/* Return: 0 to 3. Bit 0 flips when the young generation starts to relocate, and bit 1 when the old does. */
static inline uint32_t color_epoch(uintptr_t reference)
{
    return (uint32_t)__builtin_ctzl(reference >> REMAP_SHIFT | 1U << 3);
}

/* Return: 0 for null, and for what is no reference. */
static inline uintptr_t color_strip(uintptr_t reference)
{
    return reference >> REMAP_SHIFT & REMAP_BITS ? reference >> (REMAP_SHIFT + 1 + color_epoch(reference)) : 0;
}
