/* Naming one Java frame, which must be live, and adding it to a scratch's stack. Context: signal handler. */
#pragma once

#include "agent/jvm/method.h"
#include "agent/walk/cache.h"
#include "agent/walk/scratch.h"

enum frame_result {
    FRAME_ADDED,
    FRAME_INVALID,  /* that is no frame */
    FRAME_TOO_DEEP, /* the stack has RING_MAX_FRAMES */
    FRAME_UNNAMED,  /* the generation is full */
};

/* Return: 0 or a negative errno. */
int frames_start(void);

/* `bcp` may be anything; the frame has a line only if it points into the method. */
enum frame_result frames_add_interpreted(struct scratch *scratch, const struct method *method, uintptr_t bcp);

struct compiled_frame {
    uintptr_t nmethod;
    uint32_t size;
};

/* The quick way for a return address met before. Return: FRAME_INVALID if this is not one. */
enum frame_result frames_add_known_return(struct scratch *scratch, uintptr_t pc, struct compiled_frame *frame);

/* A frame of an nmethod that will go on at `pc`. `sp` is its own, unextended. */
enum frame_result frames_add_return(struct scratch *scratch, const struct blob *blob, uintptr_t pc, uintptr_t sp);

/*
 * A frame of an nmethod that was stopped at `pc`; 0 if it is only entering or leaving. An interrupt is taken once the
 * slow instruction has retired, so the one before `pc` gets the sample.
 */
enum frame_result frames_add_running(struct scratch *scratch, const struct blob *blob, uintptr_t pc);

enum frame_result frames_add_stub(struct scratch *scratch, const struct blob *blob, uintptr_t pc);

/* Where the cache would have each, for prefetching. A return address's entry starts with its nmethod. */
const struct cache_entry *frames_return_entry(uintptr_t pc);
const struct cache_entry *frames_method_entry(uintptr_t method);
const struct cache_entry *frames_interpreted_entry(uintptr_t method, uint32_t bci);
