#include "agent/sources/code/references.h"

#include <string.h>

enum {
    CALL = 0xe8,
    JUMP = 0xe9,
    ESCAPE = 0x0f,
    JUMP_IF = 0x80, /* and the condition, after ESCAPE */
    REX_W = 0x48,
    MOV_IMMEDIATE = 0xb8, /* and the register */
    MOV_SIZE = 10,
};

const enum ring_processor this_processor = RING_PROCESSOR_X86_64;
const uintptr_t usual_entry_alignment = 32;

static struct reference relative(const uint8_t *bytes, size_t length, uintptr_t pc)
{
    int32_t distance;

    memcpy(&distance, bytes + length - sizeof(distance), sizeof(distance));
    return (struct reference){.target = pc + length + (uintptr_t)(intptr_t)distance};
}

struct reference reference_at(const uint8_t *bytes, size_t size, uintptr_t pc)
{
    static const uint8_t call_r10[] = {0x41, 0xff, 0xd2};
    struct reference reference = {0};

    if (size >= 5 && (bytes[0] == CALL || bytes[0] == JUMP))
        return relative(bytes, 5, pc);
    if (size >= 6 && bytes[0] == ESCAPE && (bytes[1] & 0xf0) == JUMP_IF)
        return relative(bytes, 6, pc);
    if (size >= MOV_SIZE && (bytes[0] & 0xfe) == REX_W && (bytes[1] & 0xf8) == MOV_IMMEDIATE) {
        memcpy(&reference.target, bytes + 2, sizeof(reference.target));
        if (size >= MOV_SIZE + sizeof(call_r10) && bytes[0] == (REX_W | 1) && bytes[1] == (MOV_IMMEDIATE | 2) &&
            memcmp(bytes + MOV_SIZE, call_r10, sizeof(call_r10)) == 0)
            reference.later = MOV_SIZE;
    }
    return reference;
}
