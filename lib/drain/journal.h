/* Drains one ring file into windows by the protocol of ring/seal.h. The caller holds RING_LOCK_DRAIN. */
#pragma once

#include "conf/conf.h"
#include "lib/drain/ending.h"
#include "lib/drain/outbox.h"
#include "lib/symbols/symbols.h"
#include "ring/file.h"

enum {
    /* At one window. It is then given up, so that a window that kills its exporter does not block all later ones. */
    JOURNAL_ATTEMPTS = 5,
};

/* The caller fills in the first group. */
struct journal {
    const struct ring_file *file;
    struct conf *conf; /* the JVM's; a default store.dir is settled in it when the store is first needed */
    struct outbox outbox;
    struct native_symbols *symbols;
    bool store_is_settled; /* store.dir is used as it stands */
    bool recovering;       /* the JVM was not ours: its clock is unknown, and a window that has nowhere to go waits */

    struct ring_seal last; /* the last one that was finished */
    uint64_t bytes;        /* added to the store; the caller may reset it */
    bool losing_chunks;    /* the JFR bridge's last one was lost, and the user was told */
};

/*
 * journal_resume() - read where the last holder stopped, and store the window that it left half done.
 * Return: 0; or a negative errno if that window still waits, for another call of either function.
 */
int journal_resume(struct journal *journal);

/*
 * journal_seal() - resume, then close the open window and store it. After a run's last window it does nothing.
 * A window that the store refuses is queued in memory or counted as lost, and the user is told.
 * Return: as journal_resume().
 */
int journal_seal(struct journal *journal, struct ending ending);

/* Seals the run's last window, trying again as often as is allowed. Return: as journal_resume(). */
int journal_end(struct journal *journal, struct ending ending);

/*
 * journal_peek() - fill `window` with what a dead JVM wrote after its last stored window, and change nothing in the
 * file. It needs no lock. A half-done window counts as stored if its number is at most `stored`.
 * Return: 0 or a negative errno.
 */
int journal_peek(const struct ring_file *file, uint64_t stored, struct window *window);

/*
 * journal_glance() - fill `window` with what a living JVM has written since its last stored window. It takes no lock
 * and writes nothing to the file.
 * Return: 0; -EAGAIN if a window was stored meanwhile, which spoils this one; or -ENOMEM.
 */
int journal_glance(const struct ring_file *file, struct native_symbols *symbols, struct window *window);

/* Reads the JVM's settings. Return: false if it published none, which leaves the defaults. */
bool journal_read_settings(const struct ring_file *file, struct conf *conf);

/* Removes the ring file and what lies beside it. */
void journal_remove(const struct ring_file *file);

/* Whether the ring file has lost its name. */
bool journal_is_removed(const struct ring_file *file);
