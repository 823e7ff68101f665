/* The records between two seals, as a window. Nothing in the ring file or the seals is trusted. */
#pragma once

#include "lib/symbols/symbols.h"
#include "lib/window/window.h"
#include "ring/file.h"

/*
 * fill_window() - give a new window its identity, times, samples, events and periods, and round it.
 * What is damaged, or cannot be true, is left out, and counted in the window as RING_COUNTER_LOST_DAMAGED.
 * Return: 0 or -ENOMEM.
 */
int fill_window(struct window *window, const struct ring_file *file, const struct ring_seal *previous,
                const struct ring_seal *seal, struct native_symbols *symbols);
