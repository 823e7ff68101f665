/* The windows and samples that a command is asked about: in a store, of a live JVM, or in files. */
#pragma once

#include "cli/common/command.h"
#include "conf/conf.h"
#include "lib/analysis/filter.h"
#include "lib/store/list.h"
#include "lib/window/window.h"

/* For the `options` of a command that calls selection_parse(). */
#define SELECTION_OPTIONS                                                                  \
    {"store", 0, "DIR", "The store to read (default: the agent's)"},                       \
        {"service", 0, "NAME", "Only this service (default: all)"},                        \
        {"since", 0, "TIME", "Only from this time: 10m, 03:12 or ISO 8601"},               \
        {"until", 0, "TIME", "Only before this time"},                                     \
        {"thread", 0, "TEXT", "Only threads with this in their name; * is any text"},      \
        {"state", 0, "LIST", "Only running, native, sleeping, waiting, parked, blocked"},  \
        {"trace", 0, "ID", "Only samples taken in this trace"},                            \
        {"span", 0, "ID", "Only samples taken in this span, not in its children"},         \
        {"endpoint", 0, "TEXT", "Only requests with this in the name of their root span"}, \
        {"slower-than", 0, "TIME", "Only requests that took longer, such as 500ms"},       \
    {                                                                                      \
        "frame", 0, "TEXT", "Only stacks with this in the name of a frame"                 \
    }

#define SELECTION_NO_REQUESTS "no request was recorded, which takes ringprof-otel.jar in the JVM"

/* All zeros, with `files`, selects everything in those files. */
struct selection {
    const char *const *files;
    size_t file_count;
    char store[CONF_PATH_MAX]; /* read if there are no files */
    struct store_query query;
    const char *type; /* a sampler's or a probe's name, or NULL for all */
    struct filter filter;
    bool as_stored;      /* leave the open windows of live JVMs alone */
    bool every_snapshot; /* leave each snapshot in its window, in place of the latest at the end */
    bool one_run;
    uint8_t run_id[WINDOW_RUN_ID_SIZE];
    struct ring_file *process;        /* of the JVM whose PID was given */
    char app_packages[CONF_PATH_MAX]; /* the command's own setting, which wins over that of the windows */

    /* If set, that JVM's open window is read where it is, and stays open. The selection frees it. */
    struct native_symbols *glance_symbols;
    uint64_t glanced_number; /* of that window; stored ones from here on came later, and are left out */

    /* The store is listed once, so that a second reading sees the same windows. */
    struct store_listing listing;
    bool listed, has_requests;
    unsigned readings;
    int pin; /* keeps the listed windows from being merged, if `is_pinned` */
    bool is_pinned, told_coarseness;

    /* What the last reading came across. */
    size_t windows, samples; /* selected */
    size_t damaged, other_services, filtered_out;
    int64_t earliest, latest; /* of all windows read */
    struct intern types;      /* the names of those in the selected windows */
};

/*
 * Takes the options above, and from the operands files, or one store or PID. Release it whatever the result.
 * Return: CLI_OK, or an exit status after a message.
 */
int selection_parse(const struct cli_arguments *args, struct selection *selection);
void selection_release(struct selection *selection);

/* Makes the next reading look at the store anew, as after a change of `query`. */
void selection_refresh(struct selection *selection);

/* Has live JVMs store their open windows, and lists the store. Return: 0, or -ECANCELED after a message. */
int selection_list(struct selection *selection);

/* May change the window, but not keep it. Return: 0, or a negative errno, which ends the reading. */
typedef int selection_visitor(void *context, struct window *window);

/*
 * Reads the windows one at a time, oldest first, each cut down to the period, type and filter. Live samples come
 * last: only the latest snapshot of each run. What is damaged is skipped, and named on stderr in the first reading.
 * Return: 0; -ECANCELED after a message; or another negative errno, such as the visitor's.
 */
int selection_read(struct selection *selection, selection_visitor *visit, void *context);

/* Says why the last reading found no samples, and what there is instead. Return: CLI_FAILED. */
int selection_explain_empty(const struct selection *selection);

/* Selects the run of that JVM, in its own store. Return: CLI_OK, or CLI_FAILED after a message. */
int selection_use_process(struct selection *selection, uint32_t pid);

/* Whether a PID was given, and that JVM is still alive. */
bool selection_is_running(const struct selection *selection);

/* Asks the selected JVMs to store their open windows, and names on stderr those that do not. */
void selection_seal(const struct selection *selection);

/* The open window of the JVM whose PID was given, if it is to be glanced at; else NULL. */
struct window *selection_glance(struct selection *selection);

/* Reads the requests that the filter needs, unless it has them. Return: as selection_read(). */
int selection_find_requests(struct selection *selection);
