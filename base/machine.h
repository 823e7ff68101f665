/* What the process may use of the machine. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The CPUs that it may run on; at least 1. */
uint32_t machine_cpus(void);

/* Reads a small file of /proc or /sys, and ends it with a NUL. */
bool machine_read(const char *path, char *text, size_t size);
