/* A stack as explain sees it: what kind of work it is, and the few frames that tell it from others. */
#pragma once

#include "lib/util/buffer.h"
#include "lib/window/window.h"

enum trait {
    IS_JAVA = 1 << 0,
    IS_OWN = 1 << 1,     /* it has a frame of the application */
    IS_SERVING = 1 << 2, /* a request or a message, so someone waits for it */
    IS_IDLE = 1 << 3,    /* it waits for work, not at it */
    IS_LOCK = 1 << 4,
    IS_POOL = 1 << 5,   /* taking a connection or a permit */
    IS_QUEUE = 1 << 6,  /* taking from a queue */
    IS_REMOTE = 1 << 7, /* it parks, but for a reply from the network */
    IS_INPUT = 1 << 8,  /* reading a file or a pipe */
    IS_COMPILER = 1 << 9,
    IS_STARTING = 1 << 10, /* a framework's start */
    IS_STARTED = 1 << 11,  /* what that calls once it is done */
    IS_LOADING = 1 << 12,  /* a class */
    IS_COLLECTING = 1 << 13,
    IS_DUMPING = 1 << 14, /* threads or the heap */
    IS_SPAWNING = 1 << 15,
    IS_THROWING = 1 << 16,
    IS_PINNED = 1 << 17, /* of a sample, not its stack: a virtual thread that keeps its carrier */
};

enum {
    PLACE_FRAMES = 9,
};

/* Names come from one table, so equal ones are the same pointer. */
struct place_frame {
    const char *name;
    int32_t line;    /* 0 if unknown */
    uint16_t folded; /* frames left out between this one and the one before */
    bool is_own;
};

/*
 * Leaf first: the topmost Java frame, the library under it, what the application called, its four innermost frames,
 * the request's handler and its outermost frame. Without an application, the leaf and four callers outside the JDK.
 */
struct place {
    struct place_frame frames[PLACE_FRAMES];
    uint32_t depth;
    uint32_t guilty;     /* the index of the application's innermost frame, or of the best stand-in */
    uint32_t call;       /* equal for stacks that differ only inside what the application called */
    unsigned traits;     /* enum trait */
    const char *library; /* the topmost frame outside the JDK, or NULL */
};

/* The places of one window. Set the first two, and leave zeros in the rest. */
struct places {
    struct intern *names; /* outlasts the places; `failed` there tells of any lack of memory */
    const struct window *window;

    struct place_method *methods;
    uint32_t *numbers; /* by stack; they number `list` */
    ARRAY(struct place) list;
    struct buffer text;
};

/* The result lasts until the next call. */
const struct place *places_find(struct places *places, uint32_t stack);
void places_release(struct places *places);

/* The table's copy of `text`, or "" when out of memory. */
const char *places_name(struct intern *names, const char *text);

/* NULL for a place without frames. */
static inline const char *place_method(const struct place *place)
{
    return place->frames[place->guilty].name;
}

bool place_has(const struct place *place, const char *method);

/* Whether two methods are of one top-level class. Either may be NULL. */
bool place_same_class(const char *method, const char *other);
