/* Turns the ring file's names into a window's ids. A damaged name is counted, and becomes 0 or the frame "[unknown]".
 */
#pragma once

#include "lib/symbols/symbols.h"
#include "lib/window/window.h"
#include "ring/file.h"

enum resolve_as {
    RESOLVE_TEXT,
    RESOLVE_CLASS, /* a text, without what differs from run to run */
    RESOLVE_METHOD,
    RESOLVE_THREAD,
    RESOLVE_STACK,
};

struct resolver;

/* Lack of memory later on shows in window_status(). Return: NULL if out of memory. */
struct resolver *resolver_new(const struct ring_file *file, struct native_symbols *symbols, struct window *window);
void resolver_free(struct resolver *resolver);

/* Return: the id of a string, method, thread or stack; 0 for reference 0. */
uint32_t resolve(struct resolver *resolver, uint32_t generation, ring_ref ref, enum resolve_as as);

/* Return: the id of the stack of these frame words. */
uint32_t resolve_words(struct resolver *resolver, uint32_t generation, const uint32_t *words, size_t count);

/* How many names could not be read. */
uint64_t resolver_damage(const struct resolver *resolver);
