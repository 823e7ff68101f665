/*
 * Machine code for `ringprof asm`. A sample's own handler copies the piece of code that its thread was stopped in. The
 * JVM frees neither code that is on a stack nor the methods inlined into it, so the copy is of the very code that ran.
 */
#pragma once

#include <ucontext.h>

#include "agent/main/source.h"

extern const struct source code_source;
extern _Atomic bool code_is_kept;

static inline bool code_is_wanted(void)
{
    /* (W) Acquire, pairs with (V) in configure(). */
    return atomic_load_explicit(&code_is_kept, memory_order_acquire);
}

/*
 * code_locate() - say where a CPU sample fell, and record the code there if the open window should have it by now.
 * Context: the sample's handler, if code_is_wanted(). The scratch's stack is empty before and after.
 */
struct ring_place code_locate(struct scratch *scratch, const ucontext_t *context);
