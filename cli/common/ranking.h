/* What `top` and `diff` share: the options that shape a table of names, and its JSON. */
#pragma once

#include "cli/common/command.h"
#include "cli/common/json.h"
#include "cli/common/selection.h"
#include "lib/analysis/focus.h"
#include "lib/analysis/tally.h"

#define RANKING_OPTIONS                                                                      \
    {"type", 0, "TYPE", SAMPLER_LIST "or a probe's name (default: cpu)"},                    \
        {"by", 0, "WHAT", "methods (default), lines, threads, classes, locks or endpoints"}, \
        {"app", 0, NULL, "Only the application's methods, with what they call"},             \
        {"limit", 'n', "ROWS", "How many rows; 0 is all (default: 20)"},                     \
    {                                                                                        \
        "json", 0, NULL, "Print JSON instead of a table"                                     \
    }

struct ranking {
    const char *type;
    enum tally_by by;
    size_t limit;
    bool json;
    struct focus focus;
};

/* Return: CLI_OK, or CLI_USAGE after a message. */
int ranking_parse(const struct cli_arguments *args, struct ranking *ranking);

/* Tells a selection and a tally what is being ranked. */
void ranking_prepare(const struct ranking *ranking, struct selection *selection, struct tally *tally);

/* "METHOD", "LINE" and so on. */
const char *ranking_heading(enum tally_by by);

/* "TIME", "SIZE" or "HITS". */
const char *ranking_amount_heading(enum unit unit);

/* Starts a document with `type`, `unit` and `by`. */
struct cli_json ranking_start_json(const struct ranking *ranking);

/* Adds `since`, `until` and `seconds`. */
void ranking_add_period(struct cli_json *json, cJSON *parent, const struct tally *tally);

/* The exit status after a reading's error, which is named unless it has been. */
int ranking_fail(int error);
