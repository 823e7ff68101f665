/* What the JFR writer and reader agree on. docs/formats.md describes the contents of a chunk. */
#pragma once

#include <stdint.h>

#include "lib/window/window.h"

/* Raised only for a change that an older reader would misread. New events and fields do not need it. */
#define JFR_FORMAT_VERSION 1

#define JFR_MAGIC "FLR"
#define JFR_NS_PER_SECOND 1000000000

/* Who wrote a chunk. */
enum jfr_origin {
    JFR_FROM_RINGPROF,
    JFR_FROM_JDK,
    JFR_FROM_ASYNC_PROFILER,
    JFR_ORIGIN_COUNT,
};

/* A chunk starts with this, in big-endian order. Offsets count from its first byte. */
struct jfr_header {
    char magic[4];
    uint16_t major, minor;
    uint64_t size;
    uint64_t last_checkpoint, metadata;
    uint64_t start, duration; /* epoch ns, ns */
    uint64_t start_ticks, ticks_per_second;
    uint8_t state, unused[2], flags;
} __attribute__((packed));

_Static_assert(sizeof(struct jfr_header) == 68, "fixed by the format");

enum {
    JFR_FLAG_VARINTS = 1,
};

/* Any other block is an event, and starts with its type's id. */
enum {
    JFR_BLOCK_METADATA = 0,
    JFR_BLOCK_CHECKPOINT = 1,
};

enum {
    JFR_STRING_NULL,
    JFR_STRING_EMPTY,
    JFR_STRING_POOLED,
    JFR_STRING_UTF8,
    JFR_STRING_UTF16,
    JFR_STRING_LATIN1,
};

/* async-profiler's converter takes these keys for granted, and fails on any other. */
enum jfr_frame_type {
    JFR_FRAME_INTERPRETED,
    JFR_FRAME_JIT,
    JFR_FRAME_INLINED,
    JFR_FRAME_NATIVE,
    JFR_FRAME_CPP,
    JFR_FRAME_KERNEL,
    JFR_FRAME_C1,
    JFR_FRAME_TYPE_COUNT,
};

extern const char *const jfr_frame_type_names[JFR_FRAME_TYPE_COUNT];

/* In ringprof.types.MethodDetail: the frames of this method are told apart by their own JFR type. */
#define JFR_KIND_FROM_FRAME (-1)

/* CPU samples have the state by which async-profiler and Pyroscope know them. The others follow enum thread_state. */
enum {
    JFR_STATE_CPU = THREAD_STATE_COUNT,
    JFR_STATE_COUNT,
};

extern const char *const jfr_state_names[JFR_STATE_COUNT];
