/* What made a period slow, ranked. docs/commands.md gives the rules. */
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
    struct buffer summary;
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
