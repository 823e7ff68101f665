/* Growable arrays of any one type. */
#pragma once

#include <stddef.h>

/* The number of elements in a C array. */
#ifndef COUNT_OF
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#endif

/* All zeros is an empty array; free(array.items) releases it. */
#define ARRAY(type)          \
    struct {                 \
        typeof(type) *items; \
        size_t count;        \
        size_t capacity;     \
    }

/* Appends `n` zeroed elements and returns the first, or NULL when out of memory. Earlier elements may move. */
#define array_extend(array, n)                                                                                  \
    ((typeof((array)->items))array_extend_untyped((void *)&(array)->items, &(array)->count, &(array)->capacity, \
                                                  sizeof(typeof(*(array)->items)), (n)))
#define array_push(array) array_extend(array, 1)

void *array_extend_untyped(void *items_address, size_t *count, size_t *capacity, size_t item_size, size_t extra);

/* For qsort() comparators: -1, 0 or 1. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
