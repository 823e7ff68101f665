/* Frames in a stack chunk. They are laid out as on a stack, but links are counts of words. */
#pragma once

#include "agent/walk/segment.h"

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
    const uintptr_t slot_of_locals = slot_of_bcp() - 1;

    if (fp + (frame_slot(fp, slot_of_locals) + 1) * WORD >= bottom)
        return (struct frozen_frame){bottom, bottom};
    return (struct frozen_frame){fp + 2 * WORD, fp + frame_slot(fp, SLOT_SENDER_SP) * WORD};
}

static inline struct frozen_frame frozen_caller_of_compiled(struct frozen_frame frame, uint32_t size, uintptr_t bottom)
{
    const uintptr_t sp = frame.sp + size + 2 * WORD >= bottom ? bottom : frame.sp + size;

    return (struct frozen_frame){sp, sp};
}
