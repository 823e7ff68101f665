/* A reference of generational ZGC on arm64: one of bits 12 to 15 is clear, and the address starts at bit 16. */
#pragma once

#include <stdint.h>

enum {
    REMAP_SHIFT = 12,
    ADDRESS_SHIFT = 16,
};

static inline uint32_t color_epoch(uintptr_t reference)
{
    return (uint32_t)__builtin_ctzl(~reference >> REMAP_SHIFT | 1U << 3);
}

static inline uintptr_t color_strip(uintptr_t reference)
{
    return reference >> ADDRESS_SHIFT;
}
