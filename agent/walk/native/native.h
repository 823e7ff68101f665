/* Native frames: which library a pc is in, and the step from a frame to its caller. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "ring/file.h"

struct registers {
    uintptr_t pc;
    uintptr_t sp;
    uintptr_t fp;
    uintptr_t link; /* the link register of an interrupted frame, on processors that have one */
};

/* One walk's view of a stack. Zero it, then fill in the first four members. */
struct native_walk {
    uintptr_t stack_low;
    uintptr_t stack_high;
    uint32_t generation;
    bool interrupted; /* the pc is that of an instruction about to run, not a return address; each step updates it */

    bool at_entry;       /* the pc is known to be the first of a function; the first step clears it */
    bool sp_is_low;      /* a guess found the caller, but its sp is only a lower bound; each step updates it */
    uint64_t checked[4]; /* for the step's own use: libraries seen to be still loaded during this walk */
};

enum native_result {
    NATIVE_STEPPED,      /* the frame is named, and the registers are its caller's */
    NATIVE_GUESSED,      /* the same, but by frame pointer or another guess, for want of a rule */
    NATIVE_OUTERMOST,    /* the frame is named, and is the thread's first */
    NATIVE_STUCK,        /* the frame is named, but its caller could not be found */
    NATIVE_UNKNOWN_CODE, /* the pc is in no library; nothing was changed */
    NATIVE_NAMES_FULL,   /* the generation has no room for the library's mapping; nothing was changed */
};

/*
 * native_step() - name the frame at `registers` in two frame words, and unwind it.
 * Context: signal handler, or any other where guarded reads work.
 */
enum native_result native_step(struct native_walk *walk, struct registers *registers, uint32_t words[2]);

/* Fetches the rules that a walk from here will probably need, so that their cache misses overlap. Context: a walk. */
void native_prefetch(uintptr_t pc, uintptr_t sp, uintptr_t fp);

/* Called once, before any step. `store_dir` holds the exporter's tables. Return: 0 or a negative errno. */
int native_start(const struct ring_file *file, const char *store_dir);

/* Whether a library or a table has appeared since native_tend() last ran. Context: the agent's thread. */
bool native_has_news(void);

/*
 * native_tend() - map the tables that have appeared, and retire those of libraries that are gone.
 * Context: the agent's thread, when there is news, and now and then.
 * `walks_drained` returns true once every walk that was under way at the time of the call has ended; it waits briefly.
 */
void native_tend(bool (*walks_drained)(void));
