/* Recognising the few instructions with which HotSpot's compilers build and drop a frame. */
#ifndef AGENT_WALK_X86_64_INSTRUCTIONS_H
#define AGENT_WALK_X86_64_INSTRUCTIONS_H

#include "agent/hotspot/code.h"

enum frame_state {
    FRAME_ABSENT,    /* the return address is at sp */
    FRAME_PUSHED,    /* only the frame pointer is below it */
    FRAME_ALLOCATED, /* the frame has its size, but the caller's frame pointer is still in the register */
    FRAME_BUILT,
};

/* The state of an nmethod's frame just before the instruction at `pc` runs. */
enum frame_state frame_state_at(const struct blob *blob, uintptr_t pc);

#endif
