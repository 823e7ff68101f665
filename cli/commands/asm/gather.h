/* The machine code of the selected windows, and the samples in it, added up by routine and offset. */
#pragma once

#include "lib/analysis/filter.h"

/* Texts last as long as the `struct gathered`. */
struct java_frame {
    const char *method;
    int32_t line, bci;
};

/* Innermost first. Equal chains have the same `frames`. */
struct chain {
    const struct java_frame *frames;
    size_t depth;
};

struct hits {
    int64_t time; /* ns of CPU */
    int64_t samples;
};

static inline void hits_add(struct hits *to, struct hits more)
{
    *to = (struct hits){window_sum(to->time, more.time), window_sum(to->samples, more.samples)};
}

struct target {
    const char *name; /* or NULL */
    uint64_t address;
    uint32_t compile_id;
};

/* All that is known of one offset in a routine. */
struct spot {
    uint32_t routine, offset;
    struct hits hits; /* of threads that were stopped just before the instruction here */
    struct target target;

    bool ends_scope; /* that of the instructions from `scope_start` to here */
    uint32_t scope_start;
    struct chain chain;

    const uint8_t *bytes; /* of a piece that starts here */
    uint32_t byte_count;
};

/* A compiled method, a stub, or a part of the interpreter, in one run of a JVM. */
struct routine {
    uint8_t run_id[WINDOW_RUN_ID_SIZE];
    uint64_t address;
    uint32_t compile_id;
    struct hits hits;

    /* The rest is set if any of its code was kept. */
    const char *name, *descriptor, *compiler, *architecture, *service, *pid;
    int32_t tier, osr_bci;
    uint32_t size, entry, stubs;

    const struct spot *spots; /* by offset; set by gathered_finish() */
    size_t spot_count;
};

/* All zeros, with a filter, is empty. */
struct gathered {
    const struct filter *filter;
    ARRAY(struct routine) routines;
    struct hits all;     /* in any code */
    struct hits outside; /* in code that the JVM did not generate */
    size_t filtered_out;
    int64_t start, end; /* of the windows that have such samples */

    struct intern texts, blocks, runs, routine_keys, spot_keys;
    ARRAY(uint32_t) routine_of_key;
    ARRAY(struct spot) spots;
    bool failed;
};

/* A selection_visitor. */
int gathered_add(void *context, struct window *window);

/* Call after the last window. It puts the routines in order, the hottest first. */
void gathered_finish(struct gathered *gathered);
void gathered_release(struct gathered *gathered);
