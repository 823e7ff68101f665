/*
 * The sealing protocol, for the holder of RING_LOCK_DRAIN:
 *
 *   ring_seal_pending()?  no: ring_seal_begin(), complete the times, ring_seal_publish()
 *   store the window of the records between the two seals' heads
 *   ring_seal_finish()
 *
 * A successor that starts from the top redoes whatever its predecessor left half done, with the same result.
 */
#pragma once

#include "ring/file.h"

/*
 * ring_seal_pending() - copy out the last stored seal as `previous`, and finish releasing its records.
 * Return: true if a later seal was published but not stored; it is then in `pending`.
 */
bool ring_seal_pending(const struct ring_file *file, struct ring_seal *previous, struct ring_seal *pending);

/* Fills in the next seal's number, periods, counters and heads. Read the clock for `end_time` just before. */
void ring_seal_begin(const struct ring_file *file, const struct ring_seal *previous, struct ring_seal *seal);

void ring_seal_publish(const struct ring_file *file, const struct ring_seal *seal);

/* Call once the window is stored, queued or counted as lost. Moves the tails. */
void ring_seal_finish(const struct ring_file *file, const struct ring_seal *seal);
