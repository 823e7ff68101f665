/* The fields that HotSpot adds to some classes for itself, which reflection does not show. */
#pragma once

#include <stdint.h>

/* Context: after guard_ready(). Return: its offset in an object of that Klass, or 0 if there is none. */
uint32_t added_field(uintptr_t klass, const char *name);
