/* Putting collections together from the lines tagged "gc", and ZGC's "gc,phases". No heap. */
#pragma once

#include "agent/sources/events/text/log_line.h"

enum collector {
    COLLECTOR_OTHER,
    COLLECTOR_SERIAL,
    COLLECTOR_PARALLEL,
    COLLECTOR_CMS,
    COLLECTOR_G1,
    COLLECTOR_Z,
    COLLECTOR_SHENANDOAH,
};

enum collection_kind {
    COLLECTION_YOUNG,
    COLLECTION_FULL,  /* in one pause */
    COLLECTION_CYCLE, /* mostly concurrent; of the old generation, or of the whole heap */
};

struct gc_pause {
    uint32_t id;
    char name[LOG_NAME_SIZE];
    uint64_t end;
    int64_t duration;
};

/* Sizes may be UNKNOWN. */
struct collection {
    uint32_t id;
    enum collection_kind kind;
    const char *name; /* as in JFR */
    char cause[LOG_NAME_SIZE];
    uint64_t start, end;
    int64_t sum_of_pauses, longest_pause;
    struct heap_use before, after;
    const struct gc_pause *only_pause; /* if the collection is one pause, which is then not reported by itself */
};

enum {
    COLLECTIONS_OPEN_MAX = 4,
};

struct gc_cycle {
    struct collection collection;
    bool is_open;
    bool has_paused;
    bool nearly_done;
};

/* Set the first three members, and zero the rest. */
struct collections {
    enum collector collector;
    void (*paused)(const struct gc_pause *pause);
    void (*collected)(const struct collection *collection);

    struct gc_cycle cycles[COLLECTIONS_OPEN_MAX];
    char next_cause[LOG_NAME_SIZE]; /* of a cycle whose own lines do not say */
    uint32_t last_closed;           /* plus one */
};

void collections_take(struct collections *collections, uint64_t time, struct slice text);

const char *collector_name(enum collector collector, enum collection_kind kind);
