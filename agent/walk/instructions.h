/* What generated code's instructions say about its frames. Each processor has its own instructions.c. */
#pragma once

#include <ucontext.h>

#include "agent/jvm/code.h"

enum frame_state {
    FRAME_ABSENT,    /* the return address is at sp, or in the link register */
    FRAME_PUSHED,    /* the frame has only the return address and the frame pointer */
    FRAME_ALLOCATED, /* the frame has its size, but no register is saved in it yet */
    FRAME_BUILT,
};

/* The state of an nmethod's frame just before the instruction at `pc` runs. */
enum frame_state frame_state_at(const struct blob *blob, uintptr_t pc);

/* Return: the bytes that an intrinsic in the body of an nmethod has pushed below its frame, where that can be told. */
uintptr_t pushed_by_intrinsic(const struct blob *blob, const ucontext_t *context);

/* Return: the bytes that a collector's barrier has taken for the call before `pc`; 0 if that is unclear.
 */
uintptr_t pushed_around_call(const struct blob *blob, uintptr_t pc);

/* Return: where the call before `pc` goes; 1 if that cannot be told; 0 if there is no call. */
uintptr_t call_target(uintptr_t pc);

/*
 * JavaThread::_cont_entry is not exported before JDK 26, but the return barriers begin by loading the stack pointer
 * from it. Return: its offset, or 0 unless several loads agree.
 */
uint32_t entry_offset_in_stubs(const struct blob *stubs);
