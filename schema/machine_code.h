/* The part of the ring file's layout that `code.enabled` writes. */
#pragma once

#include "ring/records.h"

/*
 * RING_PART_PLACE: the instruction that a CPU sample's thread was about to run. All zeros if the JVM did not generate
 * it. A routine is a compiled method, a stub, or a part of the interpreter; its address and compile id identify it.
 */
struct ring_place {
    uint64_t address; /* of the routine's first instruction */
    uint32_t offset;
    uint32_t compile_id; /* 0 unless it is a compiled method */
};

enum ring_processor {
    RING_PROCESSOR_X86_64 = 1,
    RING_PROCESSOR_AARCH64 = 2,
};

enum ring_compiler {
    RING_COMPILER_STUB = 0,
    RING_COMPILER_INTERPRETER = 1,
    RING_COMPILER_WRAPPER = 2, /* calls a native method, or a method handle's target */
    RING_COMPILER_C1 = 3,
    RING_COMPILER_C2 = 4,
    RING_COMPILER_JVMCI = 5,
};

/* RING_RECORD_CODE: a piece of a routine. Its scopes, targets and bytes follow, in that order. */
struct ring_code {
    struct ring_record record;
    uint64_t address; /* as in struct ring_place; every offset counts from here */
    uint32_t compile_id;
    uint32_t size;   /* of the whole routine */
    uint32_t entry;  /* where calls, or on-stack replacement, enter it; `size` if that is not known */
    uint32_t stubs;  /* where a method's own code ends and its small stubs begin */
    int32_t osr_bci; /* -1 unless it was compiled for on-stack replacement */
    uint8_t tier;
    uint8_t compiler;
    uint8_t processor;
    uint8_t reserved;
    ring_ref name;   /* RING_NAME_FRAME */
    uint32_t offset; /* of the piece, which may begin and end within an instruction */
    uint16_t byte_count;
    uint16_t scope_count;
    uint16_t target_count;
    uint16_t reserved_count;
};

/* The Java frames of the instructions since the scope before, or since the piece began. */
struct ring_code_scope {
    uint32_t end;   /* an instruction starts here */
    ring_ref frame; /* RING_NAME_FRAME; 0 if the compiler kept none */
};

/* What the instruction at `offset` refers to, provided that one starts there. */
struct ring_code_target {
    uint64_t address;
    uint32_t offset;
    uint32_t compile_id;
    uint32_t words[2]; /* one frame, as in a stack */
};

_Static_assert(sizeof(struct ring_place) == 16 && sizeof(struct ring_code) == 72, "stored format");
_Static_assert(sizeof(struct ring_code_scope) == 8 && sizeof(struct ring_code_target) == 24, "stored format");
