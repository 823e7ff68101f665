/* A segment is a run of Java frames with no native frame among them. Internal to the walker. */
#pragma once

#include "agent/walk/frame_layout.h"
#include "agent/walk/frames.h"

struct walk {
    struct scratch *scratch;
    uintptr_t java_thread; /* or 0 */
    uintptr_t stack_high;
    uintptr_t first_method;
    uintptr_t continuation; /* where the carrier's own frames begin, if it is running a virtual thread */
    struct registers frame; /* where the last segment ended */
    bool searching;         /* the next segment starts at a frame that was only found by a search */
    bool past_first;        /* the thread's innermost segment has been added */
};

enum {
    /* Beyond a frame's own size: room for every register that a barrier or a stub may have saved. */
    SEARCH_REACH = 4096,
};

enum segment_end {
    SEGMENT_FAILED,
    SEGMENT_ENTRY,   /* `frame` is the entry frame through which native code called Java */
    SEGMENT_UPCALL,  /* `frame` is the native code that called Java through a foreign-function stub */
    SEGMENT_STOPPED, /* the stack is finished, with a mark if it needs one */
};

/* What a guessed caller should be calling. */
struct callee {
    uintptr_t blob;
    uintptr_t method; /* 0 for a stub */
    bool is_any;      /* so only the callers further down are checked */
};

/*
 * segment_walk() - add frames from `frame`, whose pc is a return address, to the end of their segment.
 * With `callee`, `frame` is only a guess, and the first calls must fit what they are said to have called.
 * The frames added stay on SEGMENT_FAILED too.
 */
enum segment_end segment_walk(struct walk *walk, struct registers frame, const struct callee *callee);

/* As segment_walk(), but adds nothing on SEGMENT_FAILED. */
enum segment_end segment_try(struct walk *walk, struct registers frame, const struct callee *callee);

/* Return: SEGMENT_STOPPED, after a mark, if no frame can follow one that ended in `result`; else SEGMENT_FAILED. */
enum segment_end segment_refuse(struct walk *walk, enum frame_result result);

enum call_fit {
    CALL_UNFIT,
    CALL_MAY_FIT,
    CALL_FITS,
};

/* Whether the instruction before `pc`, in `caller`, is a call that leads to `callee`. */
enum call_fit segment_call_fit(const struct blob *caller, uintptr_t pc, const struct callee *callee);

/* A stub's caller with its own sp. C1 makes room below its frame for the arguments of a barrier's stub. */
struct registers segment_above_arguments(struct registers caller);
