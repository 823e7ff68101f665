/* The JVM's own performance counters, as jstat shows them. There are none under -XX:-UsePerfData. Not for handlers. */
#pragma once

#include <stdint.h>

/* Return: where its value is for the rest of the run, or NULL. Times are in nanoseconds. */
const int64_t *jvm_counter(const char *name);
const char *jvm_counter_text(const char *name);

static inline int64_t jvm_counter_or(const char *name, int64_t otherwise)
{
    const int64_t *value = jvm_counter(name);

    return value ? *value : otherwise;
}
