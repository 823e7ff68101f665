/* A compiled method's debug information: which Java frames a pc stands for. Context: signal handler. */
#pragma once

#include "agent/jvm/code.h"

struct scope {
    uintptr_t method;
    int32_t bci; /* negative at a method's entry */
};

/* A place for which the compiler kept the Java frames. */
struct debug_point {
    uintptr_t pc;
    uint32_t scope; /* 0: nothing is known but the compiled method */
};

static inline uintptr_t nmethod_method(uintptr_t nmethod)
{
    return guard_word(nmethod + hotspot.nmethod.method);
}

/* Never used twice in a run. */
static inline uint32_t nmethod_id(uintptr_t nmethod)
{
    return guard_u32(nmethod + hotspot.nmethod.compile_id);
}

bool nmethod_is_optimized(const struct blob *blob);

/* Where the method's own code ends and its small stubs begin. */
uintptr_t nmethod_stubs(const struct blob *blob);

/* The first debug point at or after `pc`. Each describes the instructions that lead up to it. */
struct debug_point nmethod_debug_point(const struct blob *blob, uintptr_t pc);

/* Fills `scopes`, innermost first. Return: how many; 0 if they do not fit, or do not end in the compiled method. */
uint32_t nmethod_scopes(const struct blob *blob, struct debug_point point, struct scope *scopes, uint32_t room);

/* A frame marked for deoptimization returns to a handler. Return: where it would have returned, or else `pc`. */
uintptr_t nmethod_original_pc(const struct blob *blob, uintptr_t pc, uintptr_t sp);
