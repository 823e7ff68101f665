/*
 * The JVM events that travel through the rings and are stored in windows. To add one, give it an id below and a
 * row in event_types.c: the writers and the reader follow the table.
 *
 * Ids are stored in ring files and JFR files, so one is never reused. Leave a released type's fields alone, too:
 * Mission Control takes two layouts in one file for two types.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum event_type_id {
    EVENT_DATA_LOSS = 1,
    EVENT_JVM_END = 2,
    EVENT_SAFEPOINT_BEGIN = 3,
    EVENT_SAFEPOINT_SYNCHRONIZATION = 4,
    EVENT_SAFEPOINT_CLEANUP = 5,
    EVENT_SAFEPOINT_END = 6,
    EVENT_VM_OPERATION = 7,
    EVENT_GARBAGE_COLLECTION = 8,
    EVENT_YOUNG_COLLECTION = 9,
    EVENT_OLD_COLLECTION = 10,
    EVENT_GC_PHASE_PAUSE = 11,
    EVENT_GC_HEAP_SUMMARY = 12,
    EVENT_GC_CONFIGURATION = 13,
    EVENT_GC_HEAP_CONFIGURATION = 14,
    EVENT_CODE_CACHE_STATISTICS = 15,
    EVENT_CODE_CACHE_FULL = 16,
    EVENT_CPU_LOAD = 17,
    EVENT_RESIDENT_SET_SIZE = 18,
    EVENT_THREAD_STATISTICS = 19,
    EVENT_CONTAINER_CONFIGURATION = 20,
    EVENT_CONTAINER_THROTTLING = 21,
    EVENT_CONTAINER_MEMORY = 22,
    EVENT_JVM_INFORMATION = 23,
    EVENT_JAVA_AGENT = 24,
    EVENT_NATIVE_AGENT = 25,
    EVENT_BOOLEAN_FLAG = 26,
    EVENT_INT_FLAG = 27,
    EVENT_UNSIGNED_INT_FLAG = 28,
    EVENT_LONG_FLAG = 29,
    EVENT_UNSIGNED_LONG_FLAG = 30,
    EVENT_DOUBLE_FLAG = 31,
    EVENT_STRING_FLAG = 32,
    EVENT_COMPILATION = 33,
    EVENT_COMPILER_STATISTICS = 34,
    EVENT_DEOPTIMIZATION = 35,
    EVENT_CLASS_LOAD = 36,
    EVENT_CLASS_UNLOAD = 37,
    EVENT_CLASS_REDEFINITION = 38,
    EVENT_CLASS_STATISTICS = 39,
    EVENT_THREAD_START = 40,
    EVENT_THREAD_END = 41,
    EVENT_OUT_OF_MEMORY = 42,
    EVENT_DEADLOCK = 43,
    EVENT_REQUEST = 45,
    EVENT_RESIDENT_MEMORY = 50,
    EVENT_CODE = 60,
    EVENT_CODE_SCOPE = 61,
    EVENT_CODE_TARGET = 62,
    EVENT_CODE_SAMPLE = 63,
    EVENT_HEALTH = 70,
};

/* The architectures of EVENT_CODE. */
#define CODE_X86_64 "x86_64"
#define CODE_AARCH64 "aarch64"

/* The kinds of EVENT_OUT_OF_MEMORY. */
#define MEMORY_HEAP "heap"
#define MEMORY_METASPACE "metaspace"
#define MEMORY_ARRAY_SIZE "array_size"
#define MEMORY_DIRECT "direct_buffers"
#define MEMORY_THREADS "threads"
#define MEMORY_NATIVE "native"
#define MEMORY_OTHER "other"

/* The endpoint of an EVENT_REQUEST whose name found no room. */
#define REQUEST_OTHERS "[other endpoints]"

/* Places among the values of EVENT_SAFEPOINT_BEGIN. */
enum safepoint_value {
    SAFEPOINT_ID = 0,
    SAFEPOINT_OPERATION = 3,
    SAFEPOINT_TIME_TO_SAFEPOINT = 4,
    SAFEPOINT_SLOW = 5,
    SAFEPOINT_DELAYED_BY = 6,
};

enum {
    EVENT_MAX_ID = 999,    /* of event types, and of value types, which are numbered apart */
    EVENT_MAX_VALUES = 32, /* in one event, with structs flattened */
};

enum event_field_kind {
    FIELD_LONG,
    FIELD_INT,
    FIELD_BOOLEAN,
    FIELD_FLOAT,
    FIELD_DOUBLE,
    FIELD_STRING,
    FIELD_TIMESPAN,   /* nanoseconds */
    FIELD_TIMESTAMP,  /* nanoseconds since the epoch */
    FIELD_BYTES,      /* an amount of memory */
    FIELD_ADDRESS,    /* a place in memory */
    FIELD_PERCENTAGE, /* a float; 1 is 100% */
    FIELD_THREAD,
    FIELD_CLASS,
    FIELD_METHOD,
    FIELD_STACK,
    FIELD_POOLED, /* a string in a type of its own, such as jdk.types.GCName */
    FIELD_STRUCT, /* several values, such as jdk.types.VirtualSpace */
};

struct event_field {
    const char *name;
    const char *label;
    enum event_field_kind kind;
    const struct event_value_type *type; /* for FIELD_POOLED and FIELD_STRUCT */
};

/* A pooled type has one FIELD_STRING. A struct has fields of any kind but FIELD_STRUCT. */
struct event_value_type {
    uint16_t id;
    const char *name;
    const char *label;
    const struct event_field *fields;
    size_t field_count;
};

enum event_type_flag {
    EVENT_HAS_DURATION = 1,
    EVENT_HAS_THREAD = 2,
    EVENT_HAS_STACK = 4,
    EVENT_IS_RARE = 8, /* each one matters: thinning keeps some of every thread and stack, however small the store */
    EVENT_IS_COUNTED =
        16, /* its field `count` says how many it stands for; thinning keeps the sum for each first text */
};

struct event_type {
    uint16_t id;
    const char *name;
    const char *label;
    const char *category; /* outermost first, joined by '/' */
    unsigned flags;
    const struct event_field *fields;
    size_t field_count;
};

/* Fills `fields` and `field_count` from a list of struct event_field initialisers. */
#define EVENT_FIELDS(...)                                \
    .fields = (const struct event_field[]){__VA_ARGS__}, \
    .field_count = sizeof((const struct event_field[]){__VA_ARGS__}) / sizeof(struct event_field)

struct event_catalog {
    const struct event_type *types;
    size_t count;
};

extern const struct event_catalog event_catalog;

/* Returns NULL for an id that this release does not know. */
const struct event_type *event_type_find(unsigned id);

/* An event has one value for each field, and for each field of a struct. Lists those fields and returns their count. */
size_t event_type_flatten(const struct event_type *type, const struct event_field *fields[EVENT_MAX_VALUES]);
