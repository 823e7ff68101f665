/* The few A64 instructions that say where a return address is. See the Arm ARM, "A64 Instruction Set Encoding". */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define INSTRUCTION sizeof(uint32_t)
#define PUSH_FRAME_RECORD 0xa9bf7bfdU /* stp x29, x30, [sp, #-16]! */
#define POP_FRAME_RECORD 0xa8c17bfdU  /* ldp x29, x30, [sp], #16 */
#define RET 0xd65f03c0U
#define TRAMPOLINE 0xd61f010058000048ULL /* ldr x8, [pc, #8]; br x8 */

/* bl */
static inline bool is_direct_call(uint32_t code)
{
    return code >> 26 == 0x25;
}

/* blr, and its forms that authenticate */
static inline bool is_indirect_call(uint32_t code)
{
    return (code & 0xfefff000U) == 0xd63f0000U;
}

static inline bool is_call(uint32_t code)
{
    return is_direct_call(code) || is_indirect_call(code);
}

/* br and ret: the instruction after one is reached only from elsewhere. */
static inline bool is_indirect_jump(uint32_t code)
{
    return (code & 0xfebff000U) == 0xd61f0000U;
}

/* Any of the above, or b. */
static inline bool always_branches(uint32_t code)
{
    return is_call(code) || is_indirect_jump(code) || code >> 26 == 0x05;
}

/* Of the bl at `at`. */
static inline uintptr_t direct_call_target(uint32_t code, uintptr_t at)
{
    return at + (uintptr_t)(intptr_t)((int32_t)(code << 6) >> 4);
}
