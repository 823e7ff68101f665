#include "agent/sample/obstacles.h"

#include <stdarg.h>
#include <stdio.h>

#include "agent/base/say.h"
#include "agent/walk/scratch.h"

enum {
    REASON_SIZE = 384,
};

static const char *const affected[OBSTACLE_KINDS] = {
    [OBSTACLE_HEAP_SAMPLER] = "alloc live", [OBSTACLE_LOG] = "gc safepoint", [OBSTACLE_MESSAGES] = "compile deopt",
    [OBSTACLE_LIFECYCLE] = "class thread",  [OBSTACLE_HOLDERS] = "blame",    [OBSTACLE_EXCEPTIONS] = "exceptions",
    [OBSTACLE_NATIVE] = "native",
};

/* Written by the agent's thread or a JNI job, and read by the former while there is no job. */
static char reasons[OBSTACLE_KINDS][REASON_SIZE];

void obstacle_say(enum obstacle_kind kind, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(reasons[kind], REASON_SIZE, format, arguments);
    va_end(arguments);
    say_line(reasons[kind]);
}

void obstacle_keep(enum obstacle_kind kind, const char *reason)
{
    (void)snprintf(reasons[kind], REASON_SIZE, "%s", reason);
}

/* This one can pass, and the others last. */
static bool holds(enum obstacle_kind kind)
{
    return kind != OBSTACLE_HEAP_SAMPLER || atomic_load(&ring_file->state->sources) & RING_SOURCE_ALLOC_UNAVAILABLE;
}

void obstacles_describe(struct textbuf *out)
{
    for (enum obstacle_kind kind = 0; kind < OBSTACLE_KINDS; kind++)
        if (reasons[kind][0] && holds(kind))
            textbuf_format(out, "%s\t%s\n", affected[kind], reasons[kind]);
}
