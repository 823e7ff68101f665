/* One profiled JVM as its ring file shows it, and what is wrong with it. */
#pragma once

#include "conf/conf.h"
#include "lib/util/buffer.h"
#include "ring/probes.h"

struct health {
    struct ring_file *file;
    struct conf conf;
    char service[CONF_NAME_MAX];
    const char *state; /* "running", "ending" or "dead" */
    uint32_t ticket;   /* of the report that was asked for */
    uint64_t uptime_ns;
    uint64_t samples, samples_lost;
    uint64_t cost_ns; /* of agent and exporter, without the building of unwind tables */
    int64_t oldest;   /* epoch ns: the start of its service's first stored window; 0 if unknown */
    struct ring_probe_report probes[RING_MAX_PROBES];
    size_t probe_count;
    struct buffer problems; /* each names cause and cure, and ends with a NUL */
};

/* Asks the exporter for a fresh report. `health` is all zeros but for `file`, which health_release() closes. */
void health_ask(struct health *health);

/* Waits for that report until `deadline` at the latest, and fills in the rest. */
void health_assess(struct health *health, uint64_t deadline);

/* Windows that wait to be sent, stored or in memory. */
uint64_t health_backlog(const struct health *health);

void health_release(struct health *health);

/* The problem after `previous` (NULL for the first), or NULL. */
const char *health_next_problem(const struct health *health, const char *previous);
