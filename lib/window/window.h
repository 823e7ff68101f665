/*
 * A window: all that one JVM recorded in one stretch of time. The journal and the JFR reader fill windows; the
 * writers and the command read them.
 *
 * Strings, mappings, methods, frames, stacks, threads, links and locks are interned: equal ones get one id, and id 0
 * means "none". An id is good only in the window that gave it. Pointers to interned things last as long as the window.
 * When memory runs out, adding returns 0 or does nothing, and window_status() tells: check it once, at the end.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "lib/util/array.h"
#include "lib/util/intern.h"
#include "schema/profile_types.h"

enum {
    WINDOW_RUN_ID_SIZE = 16,
    WINDOW_MAX_DEPTH = 2048 + 1, /* the deepest stack, with its marker */
    WINDOW_MAX_STRING = 65535,   /* bytes; longer text is cut */
};

#define WINDOW_TRUNCATED "[truncated]"

struct window_mapping {
    uint64_t start, limit, file_offset;
    uint32_t path;        /* string */
    uint32_t build_id;    /* string: the GNU build id in hexadecimal */
    uint32_t stable_name; /* string, if the file's name has a random part; set by window_add_mapping() */
    uint32_t reserved;    /* 0 */
};

/*
 * A Java method has a class, as the JVM spells it ("java/util/HashMap"), a name and a descriptor. Anything else has
 * no class. Native code without a symbol has no name either: it keeps its address, so that a backend can name it.
 */
struct window_method {
    uint64_t address;                      /* in the process; 0 for what has a name */
    uint32_t class_name, name, descriptor; /* strings */
    uint32_t modifiers;
    uint32_t mapping;
    uint32_t reserved; /* 0 */
};

/* These numbers are stored. */
enum frame_kind {
    FRAME_INTERPRETED = 0,
    FRAME_C1 = 1,
    FRAME_C2 = 2,
    FRAME_INLINED = 3,
    FRAME_JAVA_NATIVE = 4, /* a Java method declared `native` */
    FRAME_NATIVE = 5,      /* C, C++ and the like */
    FRAME_KERNEL = 6,
    FRAME_STUB = 7,   /* code that the JVM generated for itself */
    FRAME_MARKER = 8, /* no code, but a note such as "[truncated]" */
    FRAME_KIND_COUNT,
};

struct window_frame {
    uint32_t method;
    int32_t line; /* 0 or less if unknown */
    int32_t bci;
    uint32_t kind; /* enum frame_kind */
};

struct window_stack {
    const uint32_t *frames; /* leaf first */
    size_t depth;
};

struct window_thread {
    int64_t os_id, java_id;      /* 0 where it has none */
    uint32_t os_name, java_name; /* strings */
    uint32_t is_virtual;         /* 0 or 1 */
    uint32_t carrier;            /* the thread on which a virtual thread ran */
};

struct window_link {
    uint8_t trace_id[16];
    uint8_t span_id[8];
};

struct window_lock {
    uint64_t address;
    uint32_t class_name; /* string */
    uint32_t owner;      /* the thread that held it as a wait began */
};

/* These numbers are stored. */
enum thread_state {
    THREAD_UNKNOWN = 0,
    THREAD_RUNNING = 1,
    THREAD_NATIVE = 2,
    THREAD_SLEEPING = 3,
    THREAD_WAITING = 4,
    THREAD_PARKED = 5,
    THREAD_BLOCKED = 6,
    THREAD_STATE_COUNT,
};

/*
 * `value` and `count` are totals for all that the sample stands for. Members that its type does not use are 0.
 * The `count` of a wall sample is how often the thread was seen to have left its wait and come back to it.
 */
struct window_sample {
    int64_t time; /* epoch ns */
    int64_t value, count;
    int64_t extent; /* of a wall sample: from `time` to the last observation that it stands for */
    uint32_t thread, stack, link, lock;
    uint32_t subject; /* string; a class as the JVM spells it ("[B") */
    enum sample_type type;
    enum thread_state state; /* of a lock wait: THREAD_BLOCKED for a monitor, else THREAD_PARKED */
};

union window_value {
    int64_t
        number;  /* whole numbers, booleans and times; or the id of a thread, method, stack or string (a class too) */
    double real; /* FIELD_FLOAT, FIELD_DOUBLE, FIELD_PERCENTAGE */
};

struct window_event {
    const struct event_type *type;
    int64_t time, duration; /* epoch ns, ns */
    uint32_t thread, stack;
    size_t first_value; /* in window.values; set by window_add_event() */
    int64_t others;     /* events like it that thinning removed, and that it stands for; see window_event_count() */
};

struct window_property {
    uint32_t key, value; /* strings */
    bool is_number;      /* `value` is a decimal integer, and is sent as one */
};

/* How much of something there was in this window alone, so that the counters of several windows add up. */
struct window_counter {
    uint32_t name; /* string */
    int64_t value;
};

typedef ARRAY(struct window_sample) window_samples;
typedef ARRAY(struct window_property) window_properties;

/* The first group is set directly. Read the arrays freely, but add to them through the functions below. */
struct window {
    uint8_t run_id[WINDOW_RUN_ID_SIZE]; /* zeros for another profiler's recording, or a merge of several runs */
    uint64_t number;
    int64_t start, end;              /* epoch ns */
    int64_t repeated;                /* ns of that time which an earlier window of the same JVM has too */
    int64_t cpu_period, wall_period; /* ns; needed if there are such samples */

    window_samples samples;
    ARRAY(struct window_event) events;
    ARRAY(union window_value) values;
    window_properties attributes; /* of the resource, such as service.name */
    window_properties settings;
    ARRAY(struct window_counter) counters;

    struct intern strings, mappings, methods, frames, stacks, threads, links, locks;
    bool failed;
};

struct window *window_new(void);
void window_free(struct window *window);

/* Return: 0, or -ENOMEM if anything was left out. The writers refuse such a window. */
int window_status(const struct window *window);

/* About how many bytes the window holds. */
size_t window_memory(const struct window *window);

/* Take UTF-8, modified UTF-8 or junk, and keep valid UTF-8. NULL and "" are id 0. */
uint32_t window_add_string(struct window *window, const char *text);
uint32_t window_add_text(struct window *window, const char *text, size_t size);

/* For each of these, all zeros is id 0. A generated Java method loses the random part of its name. */
uint32_t window_add_mapping(struct window *window, const struct window_mapping *mapping);
uint32_t window_add_method(struct window *window, const struct window_method *method);
uint32_t window_add_thread(struct window *window, const struct window_thread *thread);
uint32_t window_add_link(struct window *window, const struct window_link *link);
uint32_t window_add_lock(struct window *window, const struct window_lock *lock);

/* A frame without a method becomes the marker "[unknown]". */
uint32_t window_add_frame(struct window *window, const struct window_frame *frame);

/* A frame that is only a name: a stub, a marker or a kernel function. */
uint32_t window_add_named_frame(struct window *window, const char *name, enum frame_kind kind);

/* `frames` are leaf first. A stack deeper than WINDOW_MAX_DEPTH keeps its leaf end, under "[truncated]". */
uint32_t window_add_stack(struct window *window, const uint32_t *frames, size_t depth);

/* Ignores a sample whose value and count are both 0, or either negative. */
void window_add_sample(struct window *window, const struct window_sample *sample);

/* `values` are in the order of event_type_flatten(). */
void window_add_event(struct window *window, const struct window_event *event, const union window_value *values);

/* Each replaces an earlier value for its key. */
void window_set_attribute(struct window *window, const char *key, const char *value);
void window_set_number_attribute(struct window *window, const char *key, int64_t value);
void window_set_setting(struct window *window, const char *key, const char *value);

/* Adds to the named counter, making it if need be. */
void window_count(struct window *window, const char *name, int64_t amount);

/* Id 0, like any id that the window never gave, reads as "" or as all zeros. */
const char *window_string(const struct window *window, uint32_t id);
const struct window_mapping *window_mapping(const struct window *window, uint32_t id);
const struct window_method *window_method(const struct window *window, uint32_t id);
const struct window_frame *window_frame(const struct window *window, uint32_t id);
const struct window_thread *window_thread(const struct window *window, uint32_t id);
const struct window_link *window_link(const struct window *window, uint32_t id);
const struct window_lock *window_lock(const struct window *window, uint32_t id);
struct window_stack window_stack(const struct window *window, uint32_t id);

/* NULL, or 0, if there is none. */
const char *window_attribute(const struct window *window, const char *key);
const char *window_setting(const struct window *window, const char *key);
int64_t window_counter(const struct window *window, const char *name);

/* a + b, stopping at the largest or smallest value: a file can hold any numbers. */
static inline int64_t window_sum(int64_t a, int64_t b)
{
    int64_t sum;
    if (__builtin_add_overflow(a, b, &sum))
        return b < 0 ? INT64_MIN : INT64_MAX;
    return sum;
}
