/*
 * A thread's CPU clock runs during a walk. If that outlasts the period, the next signal finds the thread at the same
 * instruction, and walking each time would keep it there for ever. So once the walks at one place add up to more than a
 * sample's weight, that sample is given to them.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct interrupted_at {
    uintptr_t pc, sp;
};

/* A thread's latest walks in a row that took much of their period, all at one place. It starts as zeros. */
struct long_walks {
    struct interrupted_at at;
    uint64_t ns;
};

/* Return: whether a sample of that weight is to go without a walk. */
bool long_walks_hold(const struct long_walks *walks, struct interrupted_at at, uint64_t weight);

/* `walk_ns` is 0 for a sample that was not walked. */
void long_walks_note(struct long_walks *walks, struct interrupted_at at, uint64_t walk_ns, uint64_t weight);
