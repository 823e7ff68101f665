/* Writing an event of schema/event_types.h. Context: any JVM thread, inside a safepoint too, or the agent's. */
#pragma once

#include "agent/jvm/threads/thread.h"
#include "agent/walk/scratch.h"
#include "base/slice.h"
#include "schema/event_types.h"

struct event_value {
    enum {
        VALUE_INTEGER,
        VALUE_REAL,
        VALUE_TEXT,
        VALUE_METHOD,
        VALUE_CLASS,
        VALUE_THREAD,
        VALUE_NAME,
    } kind;
    union {
        int64_t integer;
        double real;
        struct slice text;
        uintptr_t method; /* a Method that cannot be unloaded meanwhile, or 0 */
        uintptr_t class;  /* likewise a Klass */
        struct thread *thread;
        ring_ref name; /* in the scratch's generation */
    };
};

#define INTEGER(value)                                     \
    {                                                      \
        .kind = VALUE_INTEGER, .integer = (int64_t)(value) \
    }
#define REAL(value)                         \
    {                                       \
        .kind = VALUE_REAL, .real = (value) \
    }
#define SLICE(value)                        \
    {                                       \
        .kind = VALUE_TEXT, .text = (value) \
    }
#define TEXT(value) SLICE(slice_of(value))
#define METHOD(value)                           \
    {                                           \
        .kind = VALUE_METHOD, .method = (value) \
    }
#define CLASS(value)                          \
    {                                         \
        .kind = VALUE_CLASS, .class = (value) \
    }
#define THREAD(value)                           \
    {                                           \
        .kind = VALUE_THREAD, .thread = (value) \
    }
#define NAME(value)                         \
    {                                       \
        .kind = VALUE_NAME, .name = (value) \
    }

/* In the order of the type's fields. Those left off the end are 0. */
#define VALUES(...)                                      \
    .values = (const struct event_value[]){__VA_ARGS__}, \
    .value_count = sizeof((const struct event_value[]){__VA_ARGS__}) / sizeof(struct event_value)

struct event {
    enum event_type_id type;
    uint64_t end;
    int64_t duration;
    struct thread *thread;
    ring_ref virtual_thread; /* in its place, with the stack in the scratch */
    bool with_stack;         /* of `thread`, which must be the caller or unable to run */
    const struct event_value *values;
    size_t value_count;
};

/* The scratch's stack must otherwise be empty. It never waits, and uses no heap. Return: whether it was written. */
bool event_record_write(struct scratch *scratch, const struct event *event);
