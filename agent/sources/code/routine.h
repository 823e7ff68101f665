/* What `ringprof asm` lists as one: a compiled method, a stub, or the interpreter's code for one bytecode. */
#pragma once

#include "agent/walk/scratch.h"
#include "schema/machine_code.h"

struct routine {
    struct blob blob; /* that holds it */
    uintptr_t start, end;
    uint32_t compile_id; /* 0 unless it is a compiled method */
};

/* Call where guarded reads work, before the rest. Return: 0 or a negative errno. */
int routines_start(void);

/* The context of the rest is a signal handler. */

bool routine_find(uintptr_t pc, struct routine *routine);

/* Uses up the scratch's stack. Return: a RING_NAME_FRAME, or 0. */
ring_ref routine_name(struct scratch *scratch, const struct routine *routine);

/* Fills in the members from `address` to `compiler`. */
void routine_describe(const struct routine *routine, struct ring_code *code);
