/* The windows and samples that a command is asked about: in a store, or in files named as arguments. */
#ifndef RINGPROF_CLI_SELECTION_H
#define RINGPROF_CLI_SELECTION_H

#include "cli/command.h"
#include "conf/conf.h"
#include "exporter/store/list.h"
#include "exporter/window/window.h"

/* For the `options` of a command that calls selection_parse(). */
#define SELECTION_OPTIONS                                                    \
    {"store", 0, "DIR", "The store to read (default: the agent's)"},         \
        {"service", 0, "NAME", "Only this service (default: all)"},          \
        {"since", 0, "TIME", "Only from this time: 10m, 03:12 or ISO 8601"}, \
    {                                                                        \
        "until", 0, "TIME", "Only before this time"                          \
    }

/* All zeros, with `files`, selects everything in those files. */
struct selection {
    const char *const *files;
    size_t file_count;
    char store[CONF_PATH_MAX]; /* read if there are no files */
    struct store_query query;
    const char *type; /* "cpu", "wall", "alloc", "live", "lock", a probe's name, or NULL for all */

    /* The store is listed once, so that a second reading sees the same windows. */
    struct store_listing listing;
    bool listed;
    unsigned readings;

    /* What the last reading came across. */
    size_t windows, samples; /* selected */
    size_t damaged, other_services;
    int64_t earliest, latest; /* of all windows read */
    struct intern types;      /* the names of those in the selected windows */
};

/* Takes the options above, and files from the operands. Return: CLI_OK, or an exit status after a message. */
int selection_parse(const struct cli_arguments *args, struct selection *selection);
void selection_release(struct selection *selection);

/* Fills `listing` from the store. Return: 0, or -ECANCELED after a message. */
int selection_list(struct selection *selection);

/* May change the window, but not keep it. Return: 0, or a negative errno, which ends the reading. */
typedef int selection_visitor(void *context, struct window *window);

/*
 * Reads the windows one at a time, oldest first, each cut down to the period and the type. Live samples come last:
 * only the latest snapshot of each run. What is damaged is skipped, and named on stderr in the first reading.
 * Return: 0; -ECANCELED after a message; or another negative errno, such as the visitor's.
 */
int selection_read(struct selection *selection, selection_visitor *visit, void *context);

/* Says why the last reading found no samples, and what there is instead. Return: CLI_FAILED. */
int selection_explain_empty(const struct selection *selection);

#endif
