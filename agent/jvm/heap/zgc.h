/* ZGC's coloured references, in its generational form and in the older one that JDK 21 still has. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Return: whether the forwarding tables were found. */
bool zgc_start(uintptr_t collected_heap);

/* What the load barrier would give, except that nothing is moved or healed. Context: signal handler. */
uintptr_t zgc_resolve(uintptr_t reference);
