/* Giving memory back to the system, which a container's limit counts for as long as we have it. */
#pragma once

#include <stddef.h>

/* Returns the heap's free pages, where the allocator would keep them. */
void memory_trim_heap(void);

/* How many libraries are loaded, the program included. */
size_t memory_library_count(void);

/*
 * Unmaps the read-only pages of the libraries that were loaded after the first `count`. Linking and initialising them
 * has touched far more than using them does, and those that are needed come back from the page cache.
 */
void memory_unmap_libraries_after(size_t count);
