/* The agent's one thread, which does all that a signal handler may not. The JVM does not know of it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Return: 0 or a negative errno. */
int agent_thread_start(void);

/* Ends its work for good. Return: false if it was still busy at `deadline`; what it owns must then be left alone. */
bool agent_thread_stop(uint64_t deadline);
