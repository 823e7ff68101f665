/* What the process may use of the machine. */
#ifndef AGENT_CORE_MACHINE_H
#define AGENT_CORE_MACHINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The CPUs that it may run on; at least 1. */
uint32_t machine_cpus(void);

/* The cgroup's CPU quota, in CPUs; 0 if there is none. */
double machine_cpu_quota(void);

/* Reads a small file of /proc or /sys, and ends it with a NUL. */
bool machine_read(const char *path, char *text, size_t size);

/* Reads a file of the process's cgroup. `controller` names a hierarchy of version 1, or is "" for version 2. */
bool machine_read_cgroup(const char *controller, const char *file, char *text, size_t size);

#endif
