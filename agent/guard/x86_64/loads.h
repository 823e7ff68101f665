#ifndef AGENT_GUARD_X86_64_LOADS_H
#define AGENT_GUARD_X86_64_LOADS_H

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

GUARD_LOAD(guard_word, uintptr_t, "movq (%1), %0")
GUARD_LOAD(guard_u32, uint32_t, "movl (%1), %k0")
GUARD_LOAD(guard_u16, uint16_t, "movzwl (%1), %k0")
GUARD_LOAD(guard_u8, uint8_t, "movzbl (%1), %k0")

/* Return: the number of bytes left uncopied. */
static inline size_t guard_copy_bytes(void *to, uintptr_t from, size_t size)
{
    __asm__ volatile("1: rep movsb\n2:\n" GUARD_ENTRY : "+D"(to), "+S"(from), "+c"(size) : : "memory");
    return size;
}

#endif
