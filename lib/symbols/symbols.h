/*
 * Names for native and kernel addresses. A name comes only from a file proved to be the one that was loaded, and only
 * from a symbol that covers the address; anything else stays unnamed. For one thread at a time.
 */
#pragma once

#include <sys/types.h>

#include "lib/window/window.h"
#include "ring/records.h"

struct native_symbols;

/* `jvm` is the process to ask for libraries that were deleted after loading, or 0. Return: NULL if out of memory. */
struct native_symbols *native_symbols_new(pid_t jvm);
void native_symbols_free(struct native_symbols *symbols);

/*
 * native_symbols_name() - the function that holds `address`, which is the ELF file's own, without the bias.
 * Return: its demangled name, valid until the next call on `symbols`; or NULL.
 */
const char *native_symbols_name(struct native_symbols *symbols, const struct ring_name_mapping *mapping,
                                uint32_t address);

/* Return: the id in `window` of the frame for a RING_WORD_NATIVE: with its mapping, and its name or else address. */
uint32_t native_symbols_frame(struct native_symbols *symbols, struct window *window,
                              const struct ring_name_mapping *mapping, uint32_t address);

/* The same for a RING_WORD_KERNEL. Where the kernel hides its addresses, the frame is "[kernel]". */
uint32_t native_symbols_kernel_frame(struct native_symbols *symbols, struct window *window, uint64_t address);

/* Gives back the memory that naming took. Call it after each window. */
void native_symbols_rest(struct native_symbols *symbols);
