/*
 * Drawing virtual threads by lot from the JDK's sets of them, at a cost that does not depend on how many there are.
 * Context: the agent's thread, holding a scratch, once key sets and containers have been learnt.
 */
#pragma once

#include "agent/jvm/heap/path.h"

/* The key at the path's end stands for `threads` threads. Return: whether it is a virtual thread. */
typedef bool drawn_visitor(const struct path *key, double threads);

/* Plans to draw about that many, or all if there are no more. Return: false if a collection's pause was in the way. */
bool draw_begin(uint32_t wanted, uint64_t seed);

/* Return: false if a pause is in the way; it goes on from there when it is called again. */
bool draw_continue(drawn_visitor *visit);

bool draw_is_unfinished(void);
