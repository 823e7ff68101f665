/* Finding the calls and jumps in machine code without decoding it all. Each processor has its own. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "schema/machine_code.h"

extern const enum ring_processor this_processor;

/* HotSpot's CodeEntryAlignment, in the releases that keep it to themselves. */
extern const uintptr_t usual_entry_alignment;

struct reference {
    uintptr_t target; /* 0 if there is none */
    uint32_t later;   /* the bytes from the first instruction to the one that uses the target */
};

/*
 * reference_at() - where the instruction in `bytes`, copied from `pc`, calls or jumps to, or the address that it loads.
 * It may be given bytes that start no instruction: whoever decodes the code later will not ask for that answer.
 * Context: signal handler.
 */
struct reference reference_at(const uint8_t *bytes, size_t size, uintptr_t pc);
