/* A thread's current span, laid out as in OpenTelemetry's thread-context proposal (OTEP 4947). */
#pragma once

#include "ring/records.h"

enum {
    THREAD_CONTEXT_VALID = 1,
};

/* Only its own thread writes one, in ThreadContext.java, as four words. No attributes follow. */
struct thread_context {
    _Alignas(uint64_t) struct ring_link link;
    uint8_t valid;
    uint8_t trace_flags;
    uint16_t attributes_size;
};

_Static_assert(offsetof(struct thread_context, valid) == 24 && offsetof(struct thread_context, attributes_size) == 26 &&
                   sizeof(struct thread_context) == 32,
               "the proposal's layout, in whole words");
