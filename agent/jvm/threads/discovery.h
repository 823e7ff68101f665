/* Learning of threads: the JVM's as they start, and any others from the kernel's list. */
#pragma once

#include <stdint.h>

/* Has each thread that the JVM makes from now on enter the table before it runs. */
void discovery_hook(void);

/* Adds the threads that are not in the table. It does nothing where there is no /proc. */
void discovery_scan(void);

/* For the agent's thread, which is itself kept out of the table. Cheap while no thread is unaccounted for. */
void discovery_tend(uint64_t now);
