/* Where the agent itself is. */
#pragma once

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

/*
 * For a function that stands between the application and what that meant to call. The stack of a sample in any other
 * function of the agent, or in what that calls, is the agent's own work.
 */
#define RELAY __attribute__((section("ringprof_relays"), noinline))

extern const char relays_start[] __asm__("__start_ringprof_relays") __attribute__((visibility("hidden")));
extern const char relays_end[] __asm__("__stop_ringprof_relays") __attribute__((visibility("hidden")));

static inline bool is_relay(uintptr_t address)
{
    return address >= (uintptr_t)relays_start && address < (uintptr_t)relays_end;
}
