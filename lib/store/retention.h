/*
 * Keeps the whole store within retention.age, retention.size and the room that there is for it.
 *
 * Looking at every file is costly, so the exporters of one store keep a running total in STORE/.retention, and one of
 * them sweeps only when that says a limit is passed, or every few minutes. A lost or damaged total costs one sweep.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "conf/conf.h"

/* The contents of STORE/.retention. Stored format. */
struct retention_ledger {
    uint64_t version;
    uint64_t bytes;
    int64_t oldest;   /* epoch ns: no window ended before this */
    int64_t swept_at; /* epoch ns */
};

/* Start from all zeros. */
struct retention {
    struct retention_ledger ledger;
    bool merging;           /* set by the caller, while merging may still make the store smaller */
    uint64_t patience;      /* the size that is borne meanwhile; 0 if not yet known */
    uint64_t size;          /* the retention.size for which that holds */
    int64_t unrecorded;     /* bytes that the ledger does not know of yet */
    int64_t offset;         /* the least that the wall clock has lately been ahead of the steady one */
    int64_t offset_seen_at; /* on the steady clock */
    uint64_t sweeps;
};

/* One moment on two clocks, in ns. */
struct retention_time {
    int64_t epoch;
    int64_t steady;
};

/* Tells of a moment before the first retention_apply(), so that a step of the wall clock since then is seen. */
void retention_start(struct retention *retention, struct retention_time time);

/*
 * retention_apply() - note that the store grew by `bytes`, or shrank, and remove what is too old or too much.
 * It never waits long for another exporter.
 * Return: how many of the removed windows were still to be sent.
 */
uint64_t retention_apply(struct retention *retention, const struct conf *conf, int64_t bytes,
                         struct retention_time now);

/* What a file counts as: whole blocks, as on a disk. */
static inline uint64_t retention_footprint(uint64_t size)
{
    return (size + 4095) & ~UINT64_C(4095);
}
