/*
 * The libraries that samples have met, and their unwind tables. A slot goes round:
 *
 *   free -> claimed by any walk -> listed (A) -> unlisted by the agent's thread -> walks drained -> free (C)
 *
 * Walks never unlist: a library that is gone is passed over, and matches again if it returns to the same address.
 */
#pragma once

#include "agent/walk/native/loader.h"
#include "agent/walk/native/native.h"
#include "schema/unwind_table.h"

struct library {
    _Atomic uint64_t named[2]; /* for generation n, in n % 2: n << 32 | the reference of its mapping */
    _Atomic bool has_table;
    struct unwind_table table;
    struct loaded_library loaded;
};

/* The context of all these is a walk. */

/* Return: the library whose code is at `pc` now; NULL if there is none, or no slot for it. */
struct library *libraries_find(struct native_walk *walk, uintptr_t pc);

/* Return: the reference of its mapping, which is appended if need be; 0 if the generation is full. */
ring_ref library_name(struct library *library, uint32_t generation);

/* Return: false while it has no table. The rule may be UNWIND_NONE. */
bool library_rule(const struct library *library, uint32_t address, struct unwind_rule *rule);
