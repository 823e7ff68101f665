/* Frames in a stack chunk on x86-64. They are laid out as on a stack, but links are counts of words. */
#ifndef AGENT_WALK_X86_64_FROZEN_LAYOUT_H
#define AGENT_WALK_X86_64_FROZEN_LAYOUT_H

#include "agent/hotspot/code.h"
#include "agent/walk/x86_64/frame_layout.h"

enum {
    SLOT_LOCALS = 7,
    /* "mov rsp, [r15 + disp32]", as a little-endian number. */
    LOAD_RSP_FROM_THREAD = 0xa78b49,
};

/* `link` is where the callee's return address ends. An interpreted callee puts that below the unextended `sp`. */
struct frozen_frame {
    uintptr_t link;
    uintptr_t sp;
};

static inline uintptr_t frozen_pc(struct frozen_frame frame)
{
    return caller_at(frame.link).pc;
}

/* Of an interpreted frame. */
static inline uintptr_t frozen_fp(struct frozen_frame frame)
{
    return frame.link - 2 * WORD + caller_at(frame.link).fp * WORD;
}

/* These two give a frame at `bottom` after a chunk's last. */
static inline struct frozen_frame frozen_caller_of_interpreted(uintptr_t fp, uintptr_t bottom)
{
    if (fp + (frame_slot(fp, SLOT_LOCALS) + 1) * WORD >= bottom)
        return (struct frozen_frame){bottom, bottom};
    return (struct frozen_frame){fp + 2 * WORD, fp + frame_slot(fp, SLOT_SENDER_SP) * WORD};
}

static inline struct frozen_frame frozen_caller_of_compiled(struct frozen_frame frame, uint32_t size, uintptr_t bottom)
{
    const uintptr_t sp = frame.sp + size + 2 * WORD >= bottom ? bottom : frame.sp + size;

    return (struct frozen_frame){sp, sp};
}

/*
 * JavaThread::_cont_entry is not exported, but the return barriers begin by loading the stack pointer from it.
 * Return: its offset, or 0 unless several loads agree.
 */
static inline uint32_t entry_offset_in_stubs(const struct blob *stubs)
{
    uint32_t offset = 0;
    uint32_t loads = 0;

    for (uintptr_t at = stubs->code; at + 7 <= stubs->end; at++) {
        if ((guard_u32(at) & 0xffffff) != LOAD_RSP_FROM_THREAD)
            continue;
        if (loads++ && guard_u32(at + 3) != offset)
            return 0;
        offset = guard_u32(at + 3);
    }
    return loads >= 2 ? offset : 0;
}

#endif
