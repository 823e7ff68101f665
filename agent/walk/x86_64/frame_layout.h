/* HotSpot's frames on x86-64. A frame's `sp` here is always the unextended one: as it was before its call. */
#ifndef AGENT_WALK_X86_64_FRAME_LAYOUT_H
#define AGENT_WALK_X86_64_FRAME_LAYOUT_H

#include "agent/guard/guard.h"
#include "agent/hotspot/layout.h"
#include "agent/native/native.h"

/* In words below the frame pointer. */
enum {
    SLOT_SENDER_SP = 1,
    SLOT_METHOD = 3,
    SLOT_CALL_WRAPPER = 6,
};

static inline uintptr_t frame_slot(uintptr_t fp, uintptr_t slot)
{
    return guard_word(fp - slot * WORD);
}

/* JDK 9 added a slot for the class's mirror. */
static inline uintptr_t slot_of_bcp(void)
{
    return hotspot.version == 8 ? 7 : 8;
}

static inline uintptr_t interpreted_fixed_size(void)
{
    return (slot_of_bcp() + 1) * WORD;
}

/* The caller whose stack ends at `sp`, where the callee saved the return address and the frame pointer. */
static inline struct registers caller_at(uintptr_t sp)
{
    return (struct registers){.pc = guard_word(sp - WORD), .sp = sp, .fp = guard_word(sp - 2 * WORD)};
}

static inline struct registers caller_by_frame_pointer(uintptr_t fp)
{
    return caller_at(fp + 2 * WORD);
}

static inline struct registers caller_of_interpreted(uintptr_t fp)
{
    struct registers caller = caller_by_frame_pointer(fp);

    caller.sp = frame_slot(fp, SLOT_SENDER_SP);
    return caller;
}

/* An anchor may leave its pc to be read from the call that followed. */
static inline uintptr_t anchor_default_pc(uintptr_t sp)
{
    return guard_word(sp - WORD);
}

/* From a C++ `frame` object: it starts with sp and pc, and ends with fp and the unextended sp. */
static inline struct registers saved_frame(uintptr_t object)
{
    const uintptr_t end = object + hotspot.vframes.frame_size;

    return (struct registers){
        .pc = guard_word(object + WORD), .sp = guard_word(end - WORD), .fp = guard_word(end - 2 * WORD)};
}

/* Before a callee has touched the stack, or once it has let go of it. */
static inline struct registers caller_of_frameless(struct registers frame)
{
    return (struct registers){.pc = guard_word(frame.sp), .sp = frame.sp + WORD, .fp = frame.fp};
}

#endif
