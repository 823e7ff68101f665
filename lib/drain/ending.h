/* How a JVM ended, as far as can be known from outside it. */
#pragma once

#include "lib/window/window.h"
#include "ring/file.h"

/* Stored in a seal. */
enum ending_kind {
    ENDING_NONE = 0, /* it still runs */
    ENDING_EXITED = 1,
    ENDING_KILLED = 2,        /* gone without notice */
    ENDING_CRASHED = 3,       /* detail: the signal */
    ENDING_OOM_KILLED = 4,    /* as ENDING_KILLED; detail: OOM kills in its cgroup during the last window */
    ENDING_OUT_OF_MEMORY = 5, /* it ended itself; detail: its exit status, or 0 if it wrote hs_err */
};

struct ending {
    uint32_t kind;
    uint32_t detail;
};

/* For a JVM that is dead or exiting. */
struct ending ending_of(const struct ring_file *file, uint64_t oom_kills);

/* "exited", "killed" and so on. */
const char *ending_name(uint32_t kind);

/* Adds the event ringprof.JvmEnd, and after any end but an exit the attribute ringprof.jvm.end. */
void ending_describe(struct window *window, struct ending ending);
