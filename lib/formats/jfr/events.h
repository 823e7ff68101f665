/* Turns a chunk's events into a window. */
#pragma once

#include "lib/formats/jfr/chunk.h"
#include "lib/window/window.h"

/* What outlasts a chunk: other profilers need not repeat their settings in each one. */
struct jfr_recording {
    const struct event_catalog *catalog;
    enum jfr_origin origin;          /* of the last chunk */
    int64_t cpu_period, wall_period; /* 0 until stated */
    uint64_t chunks;
    unsigned unwanted;       /* a bit for each enum sample_type */
    char sampled_event[128]; /* async-profiler's `event` setting */
};

/* Fills an empty window. Return: 1; 0 for the empty chunk that starts each of our files; or `chunk->error`. */
int jfr_read_events(struct jfr_chunk *chunk, struct jfr_recording *recording, struct window *window);
