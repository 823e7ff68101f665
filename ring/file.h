/* Creating and opening a ring file, and the locks that say who is alive. */
#pragma once

#include <stdbool.h>

#include "ring/layout.h"

/* A mapped ring file. The geometry is a private, checked copy: nothing in the mapping can lead a reader outside it. */
struct ring_file {
    struct ring_header header;
    struct ring_state *state;
    _Atomic uint64_t *counters;
    struct ring_seals *seals;
    struct ring_text *settings;
    struct ring_text *resource;
    struct ring_messages *messages;
    struct ring_mailbox *mailbox;
    void *status;
    struct ring_cursors *cursors;
    uint8_t *names;
    uint8_t *data;
    struct ring_probes *probes; /* NULL in a file that has none; see ring/probes.h */
    void *mapping;
    int fd;
    char *path;
    bool is_sparse; /* as made: its names and rings must not be written before ring_file_allocate() */
};

struct ring_plan {
    uint64_t rings_size; /* all rings together */
    uint64_t names_size; /* both generations together */
    uint32_t cpus;
    bool may_be_sparse;
};

/*
 * ring_file_create() - make a run's preallocated file in `dir`, holding RING_LOCK_JVM before it has its name.
 * With `may_be_sparse`, a file on a tmpfs that has ample room gets only its small sections allocated.
 * Return: 0 or a negative errno.
 */
int ring_file_create(const char *dir, const struct ring_plan *plan, struct ring_file **out);

/* Allocates what a sparse file lacks, and changes no byte. Any process may. Return: 0 or a negative errno. */
int ring_file_allocate(const struct ring_file *file);

/*
 * ring_file_open() - map an existing file for reading and writing. It takes no lock.
 * Return: 0; -EPERM if it is not a regular file private to this user (root may open anyone's); -EPROTO if it is not a
 *         sound ring file; -ENOTSUP if a newer release wrote it; or another negative errno.
 */
int ring_file_open(const char *path, struct ring_file **out);

/* Releases the locks too. */
void ring_file_close(struct ring_file *file);

/* Whether `name`, without a folder, has the form of a ring file's name. */
bool ring_file_name_matches(const char *name);

/* Return: 0, -EAGAIN if another holds the lock, or another negative errno. */
int ring_file_try_lock(const struct ring_file *file, enum ring_lock lock);
void ring_file_unlock(const struct ring_file *file, enum ring_lock lock);

/* Whether another open description holds the lock. When in doubt it says yes. */
bool ring_file_is_locked(const struct ring_file *file, enum ring_lock lock);

/* Blocks until the JVM is dead. Return: 0 or a negative errno. */
int ring_file_await_death(const struct ring_file *file);

/* Context: any, a signal handler included. */
static inline void ring_count(const struct ring_file *file, enum ring_counter counter, uint64_t amount)
{
    atomic_fetch_add_explicit(&file->counters[counter], amount, memory_order_relaxed);
}

static inline uint64_t ring_counter(const struct ring_file *file, enum ring_counter counter)
{
    return atomic_load_explicit(&file->counters[counter], memory_order_relaxed);
}
