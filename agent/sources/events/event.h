/* Deciding whether an event is recorded, and writing it. Context: any JVM thread, inside a safepoint too. */
#pragma once

#include "agent/jvm/threads/thread.h"
#include "agent/walk/scratch.h"
#include "base/slice.h"
#include "conf/conf.h"
#include "schema/event_types.h"

struct event_value {
    enum {
        VALUE_INTEGER,
        VALUE_REAL,
        VALUE_TEXT,
        VALUE_METHOD,
        VALUE_THREAD,
    } kind;
    union {
        int64_t integer;
        double real;
        struct slice text;
        uintptr_t method; /* a Method that cannot be unloaded meanwhile, or 0 */
        struct thread *thread;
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
#define THREAD(value)                           \
    {                                           \
        .kind = VALUE_THREAD, .thread = (value) \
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
    bool with_stack; /* of `thread`, which must be the caller */
    const struct event_value *values;
    size_t value_count;
};

/* Writes it, or counts it as left out of `group`. It never waits, and uses no heap. */
void event_write(enum conf_event_group group, const struct event *event);

#define EVENT_WRITE(group, ...) event_write(group, &(const struct event){__VA_ARGS__})

bool event_group_is_on(enum conf_event_group group);

/*
 * Whether to record one more occurrence, which lasted `duration`: its group is on, it reaches the threshold, the
 * throttle allows it, and samples still have room. One that is refused while its group is on is counted.
 */
bool event_admit(enum conf_event_group group, int64_t duration);

/* The same for one that is rare by nature and worth more, which the throttle does not apply to. */
bool event_admit_rare(enum conf_event_group group, int64_t duration);

/* Whether a few events can be written without crowding samples. */
bool event_has_room(void);

/* For the source. NULL turns every group off. */
void event_configure(const struct conf *conf);
void event_refill(uint64_t now);
