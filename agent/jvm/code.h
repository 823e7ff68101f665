/* The code cache: from a pc to the blob that holds it. Context: signal handler, once code_start() has succeeded. */
#pragma once

#include "agent/base/guard/guard.h"
#include "agent/jvm/layout.h"

struct code_ranges {
    uintptr_t low, high;
    uintptr_t interpreter_low, interpreter_high;
    uintptr_t call_stub_return; /* where a Java method returns to when native code called it */
};

extern struct code_ranges code_ranges;

struct blob {
    uintptr_t address;
    uintptr_t name; /* of a C string */
    uintptr_t code;
    uintptr_t end;
    uintptr_t frame_complete; /* the first pc with the whole frame built; 0 if it never is */
    uint32_t frame_size;      /* in bytes, the return address included; 0 if not fixed */
    bool is_nmethod;
};

/* Call once the JVM has generated its interpreter. Return: NULL, or the name of what this JVM lacks. */
const char *code_start(void);

static inline bool code_contains(uintptr_t pc)
{
    return pc - code_ranges.low < code_ranges.high - code_ranges.low;
}

static inline bool code_is_interpreter(uintptr_t pc)
{
    return pc - code_ranges.interpreter_low < code_ranges.interpreter_high - code_ranges.interpreter_low;
}

static inline bool blob_is_allocated(uintptr_t address)
{
    return guard_u8(address - hotspot.heap.block_size + hotspot.heap.block_used) == 1;
}

bool code_find(uintptr_t pc, struct blob *blob);

/* Steps through all blobs; start with a zeroed one. Return: false after the last. */
bool code_next(struct blob *blob);

struct code_usage {
    uintptr_t low, high, reserved_high;
    uint64_t used; /* bytes */
    uint32_t blobs, methods, adapters;
};

/* Walks one heap while it may be changing, so it can be a little off. Not for handlers. Return: false past the last. */
bool code_heap_usage(size_t index, struct code_usage *usage);
