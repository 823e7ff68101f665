/* HotSpot's frames. A frame's `sp` here is always the unextended one: as it was before its call. */
#pragma once

#include "agent/jvm/code.h"
#include "agent/walk/native/native.h"

/* A slot is counted in words below the frame pointer. */
enum {
    SLOT_SENDER_SP = 1,
    SLOT_METHOD = 3,
};

static inline uintptr_t frame_slot(uintptr_t fp, uintptr_t slot)
{
    return guard_word(fp - slot * WORD);
}

/* The caller whose stack ends at `sp`, where the callee saved the return address and the frame pointer. */
static inline struct registers caller_at(uintptr_t sp)
{
    return (struct registers){
        .pc = plain_return_address(guard_word(sp - WORD)), .sp = sp, .fp = guard_word(sp - 2 * WORD)};
}

static inline struct registers caller_by_frame_pointer(uintptr_t fp)
{
    return caller_at(fp + 2 * WORD);
}

/* An anchor may leave its pc to be read from the call that followed. */
static inline uintptr_t anchor_default_pc(uintptr_t sp)
{
    return caller_at(sp).pc;
}

#if defined(__x86_64__)
#include "agent/walk/x86_64/frame_layout.h"
#elif defined(__aarch64__)
#include "agent/walk/aarch64/frame_layout.h"
#endif

static inline uintptr_t interpreted_fixed_size(void)
{
    return (slot_of_bcp() + 1) * WORD;
}
