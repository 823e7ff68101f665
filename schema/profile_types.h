/*
 * The types of profile. A row here gives a type its settings, its place in the ring file, in JFR, pprof and OTLP, in
 * the commands and on the page. The agent then needs a `struct source NAME_source`, and does not link without one.
 *
 * A TYPE is the fields of struct profile_type, in order, so that the compiler refuses a row that leaves one out. A
 * SETTING is a member of struct conf_sampler, and the rest of its row in conf/table.c.
 */
#pragma once

#include <stdbool.h>

#include "ring/layout.h"
#include "schema/event_types.h"

/* clang-format off */
#define SAMPLERS(TYPE, SETTING)                                                                                        \
    TYPE(CPU, cpu, 0, UNIT_NANOSECONDS, SUBJECT_NONE, PROFILE_PERIODIC, 0, RING_COUNTER_SAMPLES_CPU,                   \
         {"cpu", NULL, "cpu", "nanoseconds"},                                                                          \
         {101, "jdk.ExecutionSample", "Method Profiling Sample", "Java Virtual Machine/Profiling", 0,                  \
          EVENT_FIELDS(SAMPLED_THREAD_FIELDS)},                                                                        \
         "the JVM was idle, or used less CPU time than cpu.throttle; shorten that, or try --type wall")                \
    SETTING(cpu, enabled, SWITCH, .initial = "true", .help = "Sample threads as they use the CPU.")                    \
    SETTING(cpu, throttle, PERIOD_OR_RATE, .initial = "10ms", .min = 100 * MICROSECOND, .max = MINUTE,                 \
            .guesses = "interval cpu.interval cpu.period cpu.rate",                                                    \
            .help = "The CPU time between a thread's samples, or a rate for the whole process.")                       \
    SETTING(cpu, engine, CHOICE, .initial = "auto", .words = "auto timer perf itimer", .needs_restart = true,          \
            .help = "What counts CPU time: a timer for each thread, perf events, or one for all.")                     \
                                                                                                                       \
    TYPE(WALL, wall, 1, UNIT_NANOSECONDS, SUBJECT_NONE, PROFILE_PERIODIC | PROFILE_HAS_STATE, 0,                       \
         RING_COUNTER_SAMPLES_WALL, {"wall", NULL, "wall", "nanoseconds"},                                             \
         {102, "profiler.WallClockSample", "Wall Clock Sample", "Java Virtual Machine/Profiling", 0,                   \
          EVENT_FIELDS(SAMPLED_THREAD_FIELDS, FIELD_OF("samples", "Samples", INT),                                     \
                       FIELD_OF("timeSpan", "Time Span", TIMESPAN))},                                                  \
         "the recording was shorter than wall.throttle; shorten that")                                                 \
    SETTING(wall, enabled, SWITCH, .initial = "true", .help = "Sample threads whether they run or wait.")              \
    SETTING(wall, throttle, PERIOD_OR_RATE, .initial = "100ms", .min = MILLISECOND, .max = MINUTE,                     \
            .guesses = "wall.interval wall.period wall.rate",                                                          \
            .help = "The time between a thread's samples, or a rate for the whole process.")                           \
                                                                                                                       \
    TYPE(ALLOC, alloc, 2, UNIT_BYTES, SUBJECT_CLASS, 0, RING_SOURCE_ALLOC, RING_COUNTER_SAMPLES_ALLOC,                 \
         {"alloc_space", "alloc_objects", "memory", "bytes"},                                                          \
         {103, "jdk.ObjectAllocationSample", "Object Allocation Sample", "Java Application", EVENT_OF_A_SAMPLE,        \
          EVENT_FIELDS(FIELD_OF("objectClass", "Object Class", CLASS), FIELD_OF("weight", "Sample Weight", BYTES))},   \
         "the JVM allocated too little; record for longer")                                                            \
    SETTING(alloc, enabled, SWITCH, .initial = "true", .help = "Sample allocations, on JDK 11 and later.")             \
    SETTING(alloc, throttle, BYTES_OR_RATE, .initial = "100/s", .min = KIB, .max = GIB,                                \
            .guesses = "alloc.interval alloc.rate",                                                                    \
            .help = "A rate for the whole process, or the bytes allocated between samples.")                           \
                                                                                                                       \
    TYPE(LIVE, live, 6, UNIT_BYTES, SUBJECT_CLASS, PROFILE_SNAPSHOT, RING_SOURCE_LIVE, PROFILE_NO_COUNTER,             \
         {"inuse_space", "inuse_objects", "memory", "bytes"},                                                          \
         {104, "profiler.LiveObject", "Live Object", "Java Application", EVENT_OF_A_SAMPLE,                            \
          EVENT_FIELDS(FIELD_OF("objectClass", "Object Class", CLASS), FIELD_OF("allocationSize", "Size", BYTES),      \
                       FIELD_OF("allocationTime", "Allocation Time", TIMESTAMP))},                                     \
         "no sampled object has outlived a collection; record for longer. Under ZGC or Shenandoah, or with "           \
         "alloc.enabled off, set live.enabled = true")                                                                 \
    SETTING(live, enabled, SWITCH, .initial = "true",                                                                  \
            .help = "Follow sampled objects that survive collections. Under ZGC and Shenandoah, only if you set it.")  \
                                                                                                                       \
    TYPE(NATIVE, native, 8, UNIT_BYTES, SUBJECT_NONE, PROFILE_SNAPSHOT, RING_SOURCE_NATIVE,                            \
         RING_COUNTER_SAMPLES_NATIVE, {"native_inuse_space", "native_inuse_objects", "memory", "bytes"},               \
         {114, "ringprof.NativeMemory", "Native Memory Held", "Java Application", EVENT_OF_A_SAMPLE,                   \
          EVENT_FIELDS(FIELD_OF("size", "Size", BYTES))},                                                              \
         "no sampled block of native memory was held for a second; record for longer")                                 \
    SETTING(native, enabled, SWITCH, .initial = "true",                                                                \
            .help = "Follow sampled blocks from malloc, and report those still held. It must be on as the JVM starts.")\
    SETTING(native, throttle, BYTES_OR_RATE, .initial = "100/s", .min = 16 * KIB, .max = GIB,                          \
            .help = "A rate for the whole process, or the bytes allocated between samples.")                           \
                                                                                                                       \
    TYPE(LOCK, lock, 3, UNIT_NANOSECONDS, SUBJECT_CLASS, PROFILE_HAS_STATE, RING_SOURCE_LOCK,                          \
         RING_COUNTER_SAMPLES_LOCK, {"delay", "contentions", "mutex", "count"},                                        \
         {105, "jdk.JavaMonitorEnter", "Java Monitor Blocked", "Java Application",                                     \
          EVENT_HAS_DURATION | EVENT_OF_A_SAMPLE,                                                                      \
          EVENT_FIELDS(FIELD_OF("monitorClass", "Monitor Class", CLASS),                                               \
                       FIELD_OF("previousOwner", "Previous Monitor Owner", THREAD),                                    \
                       FIELD_OF("address", "Monitor Address", ADDRESS))},                                              \
         "no thread had to wait for a lock")                                                                           \
    SETTING(lock, enabled, SWITCH, .initial = "true",                                                                  \
            .help = "Sample waits for monitors and java.util.concurrent locks.")                                       \
    SETTING(lock, throttle, PERIOD_OR_RATE, .initial = "100/s", .min = MICROSECOND, .max = MINUTE,                     \
            .guesses = "lock.interval lock.rate lock.threshold",                                                       \
            .help = "A rate for the whole process, or the time waited between samples.")                               \
                                                                                                                       \
    TYPE(BLAME, blame, 9, UNIT_NANOSECONDS, SUBJECT_CLASS, 0, RING_SOURCE_BLAME, RING_COUNTER_SAMPLES_BLAME,           \
         {"blame", NULL, "blame", "nanoseconds"},                                                                      \
         {115, "ringprof.BlameSample", "Lock Held While Others Waited", "Java Application", EVENT_OF_A_SAMPLE,         \
          EVENT_FIELDS(FIELD_OF("lockClass", "Lock Class", CLASS), FIELD_OF("waited", "Others' Wait", TIMESPAN),       \
                       FIELD_OF("address", "Lock Address", ADDRESS))},                                                 \
         "no wall sample found a thread waiting for a lock")                                                           \
    SETTING(blame, enabled, SWITCH, .initial = "true",                                                                 \
            .help = "Find who holds each lock that a wall sample waits for, and find deadlocks.")                      \
                                                                                                                       \
    TYPE(EXCEPTIONS, exceptions, 7, UNIT_COUNT, SUBJECT_CLASS, 0, RING_SOURCE_EXCEPTIONS,                              \
         RING_COUNTER_SAMPLES_EXCEPTIONS, {"exceptions", NULL, "exceptions", "count"},                                 \
         {113, "ringprof.ExceptionSample", "Exception Sample", "Java Application", EVENT_OF_A_SAMPLE,                  \
          EVENT_FIELDS(FIELD_OF("exceptionClass", "Class", CLASS), FIELD_OF("count", "Exceptions", LONG))},            \
         "the JVM made no exception with a stack trace")                                                               \
    SETTING(exceptions, enabled, SWITCH, .initial = "true", .help = "Count exceptions by class and by stack.")         \
    SETTING(exceptions, throttle, COUNT_OR_RATE, .initial = "100/s", .min = 1, .max = 1000000,                         \
            .help = "A rate for the whole process, or the exceptions between samples.")

/* Probes come last. Each is a profile of its own, under the name that is its samples' subject. */
#define PROFILE_TYPES(TYPE)                                                                                            \
    SAMPLERS(TYPE, PROFILE_SKIP)                                                                                       \
    TYPE(PROBE, probe, 5, UNIT_COUNT, SUBJECT_NAME, 0, 0, RING_COUNTER_SAMPLES_PROBE, {NULL, NULL, NULL, NULL},        \
         {107, "ringprof.ProbeSample", "Probe Sample", "ringprof", EVENT_OF_A_SAMPLE,                                  \
          EVENT_FIELDS({"probe", "Probe", FIELD_POOLED, &event_symbol_type}, FIELD_OF("count", "Hits", LONG))},        \
         "the probe was set, but that did not happen; record for longer")
/* clang-format on */

#define PROFILE_SKIP(...)
#define PROFILE_WORD(id, name, ...) #name " "
#define PROFILE_TAKEN(id, name, kind, unit, subject, traits, source_bit, taken, ...) taken,
#define PROFILE_LISTED(id, name, ...) #name ", "

/* "cpu wall ... " and "cpu, wall, ..., ". Each of these has a NAME.enabled. */
#define SAMPLER_WORDS SAMPLERS(PROFILE_WORD, PROFILE_SKIP)
#define SAMPLER_LIST SAMPLERS(PROFILE_LISTED, PROFILE_SKIP)

enum sample_type {
#define TYPE(id, ...) SAMPLE_##id,
    PROFILE_TYPES(TYPE)
#undef TYPE
    SAMPLE_TYPE_COUNT
};

/* What a sample's record is marked with. These numbers are stored. */
enum ring_sample_kind {
#define TYPE(id, name, kind, ...) RING_SAMPLE_##id = (kind),
    PROFILE_TYPES(TYPE)
#undef TYPE
    RING_SAMPLE_PARK = 4, /* a wait for a lock of java.util.concurrent; RING_SAMPLE_LOCK is one for a monitor */
    RING_SAMPLE_KINDS = 16,
};

enum unit {
    UNIT_NANOSECONDS,
    UNIT_BYTES,
    UNIT_COUNT,
};

/* What a sample is about, beside its stack. */
enum sample_subject {
    SUBJECT_NONE,
    SUBJECT_CLASS,
    SUBJECT_NAME,
};

enum profile_trait {
    PROFILE_PERIODIC = 1,  /* weights are whole periods */
    PROFILE_HAS_STATE = 2, /* of the thread */
    PROFILE_SNAPSHOT = 4,  /* what is held at one moment: those of one run replace each other, and never add up */
};

/* One that nothing adds to. */
#define PROFILE_NO_COUNTER ((enum ring_counter)(RING_MAX_COUNTERS - 1))

struct profile_type {
    const char *name;
    enum ring_sample_kind kind;
    enum unit unit; /* of a sample's value */
    enum sample_subject subject;
    unsigned traits;
    uint32_t source_bit;     /* in ring_state.sources, while it is at work; 0 if a period tells that */
    enum ring_counter taken; /* of its samples */

    /* What pprof and OTLP call the value, and the count if there is one. Pyroscope files both under the period. */
    struct {
        const char *value, *count, *period, *period_unit;
    } measures;

    /*
     * Unless it is periodic, the subject is the first field. The value is the duration if there is one, and else the
     * next field. Further fields hold the address and owner of its lock, or are unknown. Ids from 116 on are free.
     */
    struct event_type event;

    const char *why_empty;
};

extern const struct profile_type profile_types[SAMPLE_TYPE_COUNT];

/* Any name that is no sampler's is a probe's. */
enum sample_type profile_type_named(const char *name);

/* Return: SAMPLE_TYPE_COUNT for a later release's. */
enum sample_type profile_type_of_kind(unsigned kind);

static inline bool profile_is(enum sample_type type, enum profile_trait trait)
{
    return profile_types[type].traits & trait;
}

/* "nanoseconds", "bytes" or "count". */
const char *unit_name(enum unit unit);

#define FIELD_OF(name, label, kind)     \
    {                                   \
        name, label, FIELD_##kind, NULL \
    }
#define EVENT_OF_A_SAMPLE (EVENT_HAS_THREAD | EVENT_HAS_STACK)

extern const struct event_value_type event_symbol_type, event_thread_state_type;
