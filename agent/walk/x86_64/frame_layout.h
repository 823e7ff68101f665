/* HotSpot's frames on x86-64. */
#pragma once

#include "agent/jvm/capabilities.h"
enum {
    SLOT_CALL_WRAPPER = 6,
};

/* JDK 9 added a slot for the class's mirror. */
static inline uintptr_t slot_of_bcp(void)
{
    return jvm_has(JVM_MIRROR_IN_FRAME) ? 8 : 7;
}

static inline struct registers caller_of_interpreted(uintptr_t fp)
{
    struct registers caller = caller_by_frame_pointer(fp);

    caller.sp = frame_slot(fp, SLOT_SENDER_SP);
    return caller;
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

/* Of an interrupted stub that has made no call. */
static inline struct registers caller_of_leaf(struct registers frame)
{
    return caller_of_frameless(frame);
}
