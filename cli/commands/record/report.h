/* What `ringprof record` prints at the end. */
#pragma once

#include "cli/common/ranking.h"
#include "cli/common/selection.h"
#include "ring/probes.h"

/* The JVM as it was during the recording. */
struct record_facts {
    struct conf conf;
    struct ring_probe_report probes[RING_MAX_PROBES];
    size_t probe_count;
    bool was_over_budget;
};

/* NULL if that is no probe's name. */
const struct ring_probe_status *record_find_probe(const struct record_facts *facts, const char *name);

/* Prints a table for each of `types`, or why it is empty. Return: CLI_OK if any was not, else CLI_FAILED. */
int record_report(struct selection *selection, const struct intern *types, const struct ranking *ranking,
                  const struct record_facts *facts);

/* Says why there are no samples of that type. Return: CLI_FAILED. */
int record_explain_empty(const char *type, const struct record_facts *facts);
