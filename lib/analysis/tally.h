/* Samples added up by method, line, thread, class or endpoint, over any number of windows. */
#pragma once

#include "lib/util/buffer.h"
#include "lib/window/window.h"

enum tally_by {
    TALLY_METHODS,
    TALLY_LINES,
    TALLY_THREADS,
    TALLY_CLASSES,
    TALLY_ENDPOINTS, /* which the filter has made the samples' subjects */
    TALLY_LOCKS,
};

/* A sum of samples, with what it takes to judge its noise. */
struct amount {
    double value;
    double squares;        /* of the samples' weights */
    double window_squares; /* each window's value, squared, over its seconds */
};

struct tally_row {
    const char *name;
    struct amount self, total;

    double window_self, window_total; /* of the window being added */
    uint64_t last_stack;              /* so that recursion counts once */
};

/* Start with all zeros but for `by`. */
struct tally {
    enum tally_by by;
    struct intern names; /* numbers `rows` */
    ARRAY(struct tally_row) rows;
    struct amount all;
    double seconds;     /* of all windows, so two JVMs side by side count twice */
    size_t windows;     /* that last some time */
    size_t snapshots;   /* of the live heap */
    int64_t start, end; /* epoch ns */

    uint64_t stacks_seen;
    struct buffer text;
};

/* A selection_visitor for a `struct tally`. The samples must be of one type. Return: 0 or -ENOMEM. */
int tally_add(void *context, struct window *window);

/* A row of zeros if there is none of that name. */
const struct tally_row *tally_find(const struct tally *tally, const char *name);

/* Largest first. After this, nothing can be added or found. */
void tally_sort(struct tally *tally, bool by_total);

void tally_release(struct tally *tally);
