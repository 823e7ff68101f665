/* HotSpot's frames on arm64. */
#pragma once

#include "agent/base/guard/aarch64/opcodes.h"
#include "agent/jvm/capabilities.h"

enum {
    SLOT_CALL_WRAPPER = 8,
    /* More than any stub saves between its frame pointer and its sp. */
    STUB_FRAME_REACH = 4096,
};

/* JDK 9 added a slot for the class's mirror, and one to keep the stack aligned. */
static inline uintptr_t slot_of_bcp(void)
{
    return jvm_has(JVM_MIRROR_IN_FRAME) ? 9 : 7;
}

/* An interpreted caller's sp lies below its whole expression stack, and the callee's frame overlays the unused part. */
static inline struct registers caller_of_interpreted(uintptr_t fp)
{
    const uintptr_t sender_sp = frame_slot(fp, SLOT_SENDER_SP);
    struct registers caller = caller_by_frame_pointer(fp);

    if (sender_sp > caller.sp || !code_is_interpreter(caller.pc))
        caller.sp = sender_sp;
    return caller;
}

/* From a C++ `frame` object: sp, pc, the blob, from JDK 19 on the oop map, a word of state, fp, the unextended sp. */
static inline struct registers saved_frame(uintptr_t object)
{
    const uintptr_t fp_at = object + (jvm_has(JVM_OOP_MAP_IN_FRAME) ? 5 : 4) * WORD;

    return (struct registers){.pc = guard_word(object + WORD), .sp = guard_word(fp_at + WORD), .fp = guard_word(fp_at)};
}

/* Before a callee has touched the stack, or once it has let go of it. */
static inline struct registers caller_of_frameless(struct registers frame)
{
    return (struct registers){.pc = frame.link, .sp = frame.sp, .fp = frame.fp};
}

/* Of an interrupted stub that has made no call. The link register is still good after a frame record is pushed. */
static inline struct registers caller_of_leaf(struct registers frame)
{
    if (guard_u32(frame.pc - INSTRUCTION) == PUSH_FRAME_RECORD)
        return caller_at(frame.sp + 2 * WORD);
    if (frame.fp - frame.sp < STUB_FRAME_REACH && caller_by_frame_pointer(frame.fp).pc == frame.link)
        return caller_by_frame_pointer(frame.fp);
    return caller_of_frameless(frame);
}
