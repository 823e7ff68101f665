/* Where the agent itself is. */
#ifndef AGENT_CORE_OWN_CODE_H
#define AGENT_CORE_OWN_CODE_H

#include <stdbool.h>
#include <stdint.h>

/* The linker's names for the bounds of this library's code. */
extern const char library_start[] __asm__("__ehdr_start") __attribute__((visibility("hidden")));
extern const char library_end[] __asm__("__etext") __attribute__((visibility("hidden")));

/* From its ELF header on. Context: any. */
static inline bool is_own_code(uintptr_t address)
{
    return address >= (uintptr_t)library_start && address < (uintptr_t)library_end;
}

#endif
