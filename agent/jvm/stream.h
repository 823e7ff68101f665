/* HotSpot's compressed integers (UNSIGNED5), as in debug information and line tables. Reads are guarded. */
#pragma once

#include "agent/base/guard/guard.h"
#include "agent/jvm/capabilities.h"

static inline uint32_t stream_unsigned(uintptr_t *position)
{
    /* From JDK 20 on, every byte is one higher, which keeps zero bytes out of the stream. */
    const uint32_t excess = jvm_has(JVM_EXCESS_ONE_STREAMS);
    uint32_t value = 0;

    for (uint32_t i = 0; i < 5; i++) {
        uint32_t byte = guard_u8((*position)++);

        value += (byte - excess) << (6 * i);
        if (byte < 192)
            break;
    }
    return value;
}

static inline int32_t stream_signed(uintptr_t *position)
{
    uint32_t value = stream_unsigned(position);

    return (int32_t)((value >> 1) ^ -(value & 1));
}
