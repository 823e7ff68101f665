/* Reading a frame, and guessing at one that has no rule. The context of all this is a walk. */
#pragma once

#include "agent/base/guard/guard.h"
#include "agent/walk/native/native.h"
#include "schema/unwind_table.h"

/* What an interrupted function may keep below its sp, such as a register that it has just popped. */
#define FRAME_RED_ZONE 128

static inline bool frame_load(const struct native_walk *walk, uintptr_t address, uintptr_t *value)
{
    if (address % sizeof(*value) || address + FRAME_RED_ZONE < walk->stack_low ||
        address > walk->stack_high - sizeof(*value))
        return false;
    *value = guard_word(address);
    return true;
}

/*
 * frame_guess() - make up a rule from the code and the stack. Each processor has its own.
 * `has_table` says that the library's table has no rule for this pc, which suggests a hand-written leaf.
 * Sets `sp_is_low` if the rule may stop short of the frame's end.
 * Return: UNWIND_NONE if nothing is plausible.
 */
struct unwind_rule frame_guess(struct native_walk *walk, const struct registers *registers, bool has_table);

/* The rule that holds at the first instruction of every function. */
struct unwind_rule frame_at_entry(void);
