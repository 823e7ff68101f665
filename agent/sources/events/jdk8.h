/*
 * JDK 8 has no unified log, and its own GC and safepoint printing would reach the user's output. A safepoint is seen
 * by the protection of the polling page instead, and the rest comes from messages.h.
 */
#pragma once

#include <stdint.h>

/* Installs the hooks that the groups that are on need. They stay, and pass calls straight on while none does. */
void jdk8_listen(void);

/* The VM thread's notes. Each collection has the heap described, by generation and in KiB, at both its ends. */
void jdk8_operation_begins(const char *name);
void jdk8_operation_ends(void);
void jdk8_collection_begins(uint32_t full_count, uint64_t now);
void jdk8_collection_ends(uint32_t full_count, uint64_t now);
void jdk8_generation(uint64_t committed, uint64_t used);
