/* The ring file's counters. Each only grows; a window reports the growth between its two seals. */
#pragma once

#define RING_MAX_COUNTERS 128

/* Stored format: add at the end. lost.nested stays 0, since a nested handler takes a spare scratch. */
#define RING_COUNTERS(X)                          \
    X(SAMPLES_CPU, "samples.cpu")                 \
    X(SAMPLES_WALL, "samples.wall")               \
    X(SAMPLES_ALLOC, "samples.alloc")             \
    X(SAMPLES_LOCK, "samples.lock")               \
    X(EVENTS, "events")                           \
    X(LOST_RING_FULL, "lost.ring_full")           \
    X(LOST_RING_BUSY, "lost.ring_busy")           \
    X(LOST_NO_SCRATCH, "lost.no_scratch")         \
    X(LOST_NESTED, "lost.nested")                 \
    X(LOST_DAMAGED, "lost.damaged_records")       \
    X(LOST_WINDOWS, "lost.windows")               \
    X(LOST_MESSAGES, "lost.messages")             \
    X(STACKS_TRUNCATED, "stacks.truncated")       \
    X(STACKS_UNFINISHED, "stacks.unfinished")     \
    X(STACKS_UNNAMED, "stacks.names_full")        \
    X(THREADS_UNSAMPLED, "threads.unsampled")     \
    X(NAMES_RENEWED, "names.renewed")             \
    X(PROCESS_CPU_NS, "process.cpu_ns")           \
    X(COST_HANDLER_NS, "cost.handlers_ns")        \
    X(COST_THREAD_NS, "cost.agent_thread_ns")     \
    X(COST_EXPORTER_NS, "cost.exporter_ns")       \
    X(COST_TABLES_NS, "cost.unwind_tables_ns")    \
    X(BUDGET_LIMITED_NS, "budget.limited_ns")     \
    X(EXPORTER_RESTARTS, "exporter.restarts")     \
    X(LEFT_OUT_GC, "left_out.gc")                 \
    X(LEFT_OUT_SAFEPOINT, "left_out.safepoint")   \
    X(LEFT_OUT_CODECACHE, "left_out.codecache")   \
    X(LEFT_OUT_PROCESS, "left_out.process")       \
    X(LEFT_OUT_JVM, "left_out.jvm")               \
    X(LEFT_OUT_COMPILE, "left_out.compile")       \
    X(LEFT_OUT_DEOPT, "left_out.deopt")           \
    X(LEFT_OUT_CLASS, "left_out.class")           \
    X(LEFT_OUT_THREAD, "left_out.thread")         \
    X(LOST_LOG_LINES, "lost.log_lines")           \
    X(LOG_REOPENED, "log.reopened")               \
    X(RING_DROPPED_BYTES, "ring.dropped_bytes")   \
    X(LOST_JFR_CHUNKS, "lost.jfr_chunks")         \
    X(LEFT_OUT_ALLOC, "left_out.alloc")           \
    X(LEFT_OUT_LOCK, "left_out.lock")             \
    X(LEFT_OUT_LIVE, "left_out.live")             \
    X(LOST_LOCK_WAITS, "lost.lock_waits")         \
    X(LIVE_SNAPSHOTS, "live.snapshots")           \
    X(SAMPLES_PROBE, "samples.probe")             \
    X(COST_TRAPS_NS, "cost.breakpoints_ns")       \
    X(SAMPLES_EXCEPTIONS, "samples.exceptions")   \
    X(LEFT_OUT_EXCEPTIONS, "left_out.exceptions") \
    X(SAMPLES_BLAME, "samples.blame")             \
    X(SAMPLES_NATIVE, "samples.native")

enum ring_counter {
#define X(id, name) RING_COUNTER_##id,
    RING_COUNTERS(X)
#undef X
    RING_COUNTER_COUNT
};

_Static_assert(RING_COUNTER_COUNT <= RING_MAX_COUNTERS, "the section is of fixed size");

static inline const char *ring_counter_name(enum ring_counter counter)
{
    static const char *const names[] = {
#define X(id, name) name,
        RING_COUNTERS(X)
#undef X
    };
    return names[counter];
}
