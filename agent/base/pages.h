/* Zeroed memory for fixed tables. It is never given back: a handler may be using it when the process exits. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* It costs only the pages that get used. Return: NULL on failure. */
void *pages_reserve(size_t size);

/*
 * For a table that every sample reads at random. A handler finds the TLB cold, and in a virtual machine each miss
 * costs more than the read itself, so such tables share one huge page while they fit.
 * Context: the agent's start.
 */
void *pages_reserve_hashed(size_t size);

/*
 * Takes a range's page faults now, all at once, so that handlers do not take them one by one. It may be in use.
 * Context: the agent's thread.
 */
void pages_prefault(void *pages, size_t size);

/* The same for the hashed tables, which only now get their huge page, if the system allows one. */
void pages_prefault_hashed(void);

/* Asks the kernel, and so needs no guard. Context: any; it sets errno. */
bool page_is_readable(uintptr_t address);

/* Zeroes what was reserved, and frees the memory behind it where it can. */
void pages_clear(void *pages, size_t size);

/* How many bytes of all that are in memory; 0 if that cannot be told. */
size_t pages_resident(void);
