/*
 * Which pieces of code are worth copying into the open window. The first 64 are copied at their first sample, the next
 * 64 at their second, the next at their fourth, and so on. So a flat profile costs little, yet code that turns hot late
 * in a window gets in. A copy serves all of its window's samples, the earlier ones too.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Return: 0 or a negative errno. */
int heat_start(void);

/*
 * heat_count() - count a sample of the piece that `key` and `compile_id` stand for.
 * Context: signal handler.
 * Return:  NULL, or the piece's entry if the caller is to copy it and call heat_settle(). One caller at a time is.
 */
_Atomic uint64_t *heat_count(uint64_t window, uint64_t key, uint32_t compile_id);
void heat_settle(_Atomic uint64_t *entry, bool copied);
