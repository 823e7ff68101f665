/* The agent's one thread, which does all that a signal handler may not. The JVM does not know of it. */
#ifndef AGENT_CORE_KEEPER_H
#define AGENT_CORE_KEEPER_H

#include <stdbool.h>
#include <stdint.h>

/* Return: 0 or a negative errno. */
int keeper_start(void);

/* Whether the caller is that thread. Context: any. */
bool keeper_is_here(void);

/* Ends its work for good. Return: false if it was still busy at `deadline`; what it owns must then be left alone. */
bool keeper_stop(uint64_t deadline);

#endif
