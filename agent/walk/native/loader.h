/* What the dynamic loader has loaded, found without its locks: every read is guarded, and every finding checked. */
#pragma once

#include <stdbool.h>

#include "ring/records.h"

enum {
    LOADED_NAME_SIZE = 1024
};

struct loaded_library {
    uintptr_t bias;
    uintptr_t node;     /* its struct link_map */
    uintptr_t build_id; /* where that is in memory; 0 if it is too short to tell libraries apart */
    uint64_t fingerprint;
    uint32_t digested;
    bool permanent;
    union {
        struct ring_name_mapping mapping;
        char room[LOADED_NAME_SIZE]; /* a longer path is cut short, and the exporter asks the kernel for it */
    };
};

/* Called once. It makes no guarded read. Return: 0 or a negative errno. */
int loader_start(void);

/* The context of the rest is a signal handler. */

/* Return: the loader's entry after `node`, or the first if that is 0; 0 at the end. It may be rubbish. */
uintptr_t loader_next(uintptr_t node);

/* Return: the entry of the only library that could hold `pc`, or 0. */
uintptr_t loader_find(uintptr_t pc);

/* Fills in all but the mapping's `seen_ms`. Return: false unless `node` is a library, with code at `pc` if not 0. */
bool loader_describe(uintptr_t node, uintptr_t pc, struct loaded_library *library);

/* Whether the same library is still at the same address. */
bool loader_still_has(const struct loaded_library *library);
