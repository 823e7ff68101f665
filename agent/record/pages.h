/* Zeroed memory for fixed tables, which costs only the pages that get used. */
#ifndef AGENT_RECORD_PAGES_H
#define AGENT_RECORD_PAGES_H

#include <stddef.h>
#include <string.h>
#include <sys/mman.h>

/* Return: NULL on failure. It is never given back: a handler may be using it when the process exits. */
static inline void *pages_reserve(size_t size)
{
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    if (pages == MAP_FAILED)
        return NULL;
    (void)madvise(pages, size, MADV_NOHUGEPAGE);
    return pages;
}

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
