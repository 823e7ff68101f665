/* Zeroed memory for fixed tables, which costs only the pages that get used. */
#ifndef AGENT_RECORD_PAGES_H
#define AGENT_RECORD_PAGES_H

#include <stddef.h>
#include <string.h>
#include <sys/mman.h>

/* Return: NULL on failure. It is never given back: a handler may be using it when the process exits. */
void *pages_reserve(size_t size);

/* How many bytes of all that are in memory; 0 if that cannot be told. */
size_t pages_resident(void);

/*
 * Takes a range's page faults now, all at once, so that handlers do not take them one by one. It may be in use.
 * Context: the agent's thread.
 */
static inline void pages_prefault(void *pages, size_t size)
{
    const int populate_write = 23; /* MADV_POPULATE_WRITE, from Linux 5.14; before that, handlers pay */

    (void)madvise(pages, size, populate_write);
}

/* Zeroes what pages_reserve() gave, and frees the memory behind it. */
static inline void pages_clear(void *pages, size_t size)
{
    if (madvise(pages, size, MADV_DONTNEED) != 0)
        memset(pages, 0, size);
}

#endif
