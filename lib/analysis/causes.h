/*
 * What made a period slow, ranked. docs/commands.md gives the rules.
 *
 * Make an inquiry, give it windows of every type, oldest first, and ask for its causes. Leaks show only if the windows
 * keep their snapshots, which a selection does with `every_snapshot`.
 */
#pragma once

#include "lib/analysis/ledger.h"

enum {
    CAUSE_KINDS = 10,
    EVIDENCE_MAX = 8,
};

struct evidence {
    struct buffer text;
    const struct site *site; /* in the period's ledger, or NULL */
};

struct cause {
    const char *name, *title; /* for programs, and for people */
    double before, after;     /* seconds in each second; of all threads, but for a pause */
    double lost;              /* the threads' seconds lost in each second, beyond those before */
    bool is_failure;          /* it goes before any that only costs time */
    struct buffer summary;    /* one sentence */
    struct stretch when;      /* epoch ns: the part of the period in which it was at work */
    const char *type;         /* the profile that shows it, as --type spells it */
    const char *method;       /* the guilty one, as `top` spells it, or NULL */
    struct evidence evidence[EVIDENCE_MAX];
    size_t evidence_count;
};

struct causes {
    struct cause list[CAUSE_KINDS]; /* those that stand out, largest loss first */
    size_t count;
};

/* `before` may be empty. Release `causes` whatever the result. Return: 0 or -ENOMEM. */
int causes_rank(const struct ledger *before, const struct ledger *period, struct causes *causes);
void causes_release(struct causes *causes);

/* All zeros asks about all the time that the windows cover. */
struct question {
    struct stretch period; /* epoch ns; an edge of 0 is open */
};

struct inquiry;

/* Return: NULL if there is no memory. */
struct inquiry *inquiry_new(const struct question *question);

/* A selection_visitor for a `struct inquiry`. It leaves the window as it is. Return: 0 or -ENOMEM. */
int inquiry_add(void *context, struct window *window);

/* Release `causes` whatever the result, and before the inquiry. Return: 0 or -ENOMEM. */
int inquiry_causes(struct inquiry *inquiry, struct causes *causes);
void inquiry_free(struct inquiry *inquiry);
