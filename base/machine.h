/* What the process may use of the machine. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The CPUs that it may run on; at least 1. */
uint32_t machine_cpus(void);

/* This process's, in bytes; zeros if unknown. */
struct machine_memory {
    uint64_t resident;
    uint64_t anonymous; /* the part of that which no file backs: no library, and not the ring file */
};

struct machine_memory machine_memory(void);

/* Reads a small file of /proc or /sys, and ends it with a NUL. If that fails, errno says why. */
bool machine_read(const char *path, char *text, size_t size);
