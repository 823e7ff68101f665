/* Starting a walk where no anchor says what the innermost Java frame is. Internal to the walker. */
#pragma once

#include "agent/walk/segment.h"

/* Walks from an interrupted instruction in the code cache, where a frame may be half built or half gone. */
enum segment_end top_walk_interrupted(struct walk *walk, const ucontext_t *context);

/* Walks from generated code that called native code without leaving an anchor. */
enum segment_end top_walk_leaf_caller(struct walk *walk, struct registers frame);

/* The same, where `frame.sp` is only a lower bound. */
enum segment_end top_walk_above(struct walk *walk, struct registers frame);

/* Searches the stack upwards from `frame` for the nearest Java frames, and adds those that are certain. */
enum segment_end top_walk_by_search(struct walk *walk, struct registers frame);

/* The rest is for each processor's interpreter.c. */

enum {
    /* Arguments and locals between the sender's sp and a new interpreted frame. */
    ARGUMENT_REACH = 8192,
};

struct guesses {
    struct registers frames[8];
    size_t count;
};

static inline void guess(struct guesses *guesses, uintptr_t pc, uintptr_t sp, uintptr_t fp)
{
    if (code_contains(pc))
        guesses->frames[guesses->count++] = (struct registers){.pc = pc, .sp = sp, .fp = fp};
}

static inline void guess_frame(struct guesses *guesses, struct registers frame)
{
    guess(guesses, frame.pc, frame.sp, frame.fp);
}

/* Walks from the first guess from which the whole segment can be walked. */
enum segment_end guesses_try(struct walk *walk, const struct guesses *guesses, const struct callee *callee);

/* Return: false, having added nothing, unless `frame` is a whole interpreted frame and `bcp` is in its method. */
bool top_walk_bytecode(struct walk *walk, struct registers frame, uintptr_t bcp, enum segment_end *end);

/* Walks from an interrupted instruction of the interpreter. */
enum segment_end arch_walk_interpreter(struct walk *walk, struct registers frame, const ucontext_t *context);

/* Walks from the caller of an adapter. `context` is NULL if the adapter has called native code. */
enum segment_end arch_walk_adapter_caller(struct walk *walk, const struct blob *adapters, struct registers frame,
                                          const ucontext_t *context);

/*
 * arch_called_without_frame() - whether the generated code at `frame` had no frame when it called native code.
 * If so, `caller` is set; its pc is 0 if it was kept in a register that a walk does not have.
 */
bool arch_called_without_frame(struct registers frame, struct registers *caller);
