/* What each processor's loads.h is made of. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Lists the instruction at label 1 as one that may fault, to be resumed at label 2. */
#define GUARD_ENTRY                     \
    ".pushsection guard_table, \"a\"\n" \
    ".balign 4\n"                       \
    ".long 1b - ., 2b - .\n"            \
    ".popsection\n"

/* The result is 0 beforehand, and a faulting load leaves it so. */
#define GUARD_LOAD(name, type, instruction)                                                     \
    static inline type name(uintptr_t address)                                                  \
    {                                                                                           \
        uintptr_t value = 0;                                                                    \
        __asm__ volatile("1: " instruction "\n2:\n" GUARD_ENTRY : "+&r"(value) : "r"(address)); \
        return (type)value;                                                                     \
    }
