#include "schema/profile_types.h"

#include <string.h>

const struct event_value_type event_symbol_type = {30, "jdk.types.Symbol", "Symbol",
                                                   EVENT_FIELDS(FIELD_OF("string", "String", STRING))};

const struct event_value_type event_thread_state_type = {25, "jdk.types.ThreadState", "Java Thread State",
                                                         EVENT_FIELDS(FIELD_OF("name", "Name", STRING))};

#define SAMPLED_THREAD_FIELDS                                                                  \
    FIELD_OF("sampledThread", "Thread", THREAD), FIELD_OF("stackTrace", "Stack Trace", STACK), \
    {                                                                                          \
        "state", "Thread State", FIELD_POOLED, &event_thread_state_type                        \
    }

const struct profile_type profile_types[SAMPLE_TYPE_COUNT] = {
#define TYPE(id, name, kind, ...) {#name, RING_SAMPLE_##id, __VA_ARGS__},
    PROFILE_TYPES(TYPE)
#undef TYPE
};

#define TYPE(id, name, kind, ...) _Static_assert((kind) < RING_SAMPLE_KINDS, "raise RING_SAMPLE_KINDS");
PROFILE_TYPES(TYPE)
#undef TYPE

enum sample_type profile_type_named(const char *name)
{
    enum sample_type type = 0;

    while (type < SAMPLE_PROBE && strcmp(name, profile_types[type].name) != 0)
        type++;
    return type;
}

/* A switch, so that the compiler refuses two rows of one kind. */
enum sample_type profile_type_of_kind(unsigned kind)
{
    switch (kind) {
#define TYPE(id, ...)      \
    case RING_SAMPLE_##id: \
        return SAMPLE_##id;
        PROFILE_TYPES(TYPE)
#undef TYPE
    case RING_SAMPLE_PARK:
        return SAMPLE_LOCK;
    default:
        return SAMPLE_TYPE_COUNT;
    }
}

const char *unit_name(enum unit unit)
{
    static const char *const names[] = {"nanoseconds", "bytes", "count"};

    return names[unit];
}
