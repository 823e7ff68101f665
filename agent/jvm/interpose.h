/*
 * Standing in for a library's functions throughout the process, as LD_PRELOAD would.
 *
 * The library's own table of symbols is changed, so the dynamic loader itself binds all that comes later to the
 * replacement: libraries loaded later, lazy calls, any version of the symbol, and dlsym(). No library is therefore
 * patched while it might be unloaded, and dlopen() is left alone. What is bound already is rewritten once, pointers in
 * variables included, so that a function still has one address.
 */
#pragma once

#include <stddef.h>

struct stand_in {
    const char *name;
    void *replacement;
    void *original; /* set first; NULL if the library does not have the function */
};

/*
 * interpose() - replace, for good, those functions that are in the same library as the first. `needed` of them, from
 * the first on, must be there. Context: once, before the JVM starts its threads; the table must stay. Return: NULL, or
 * why nothing was changed.
 */
const char *interpose(struct stand_in *table, size_t count, size_t needed);

/* Return: the function that the one at `address` stands in for, or else `address`. */
void *interpose_original(void *address);
