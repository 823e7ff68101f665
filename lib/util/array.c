#include "lib/util/array.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

void *array_extend_untyped(void *items_address, size_t *count, size_t *capacity, size_t item_size, size_t extra)
{
    char *items;
    memcpy((void *)&items, items_address, sizeof(items));
    if (!items || extra > *capacity - *count) {
        if (extra > SIZE_MAX / 4 / item_size - *count)
            return NULL;
        size_t wanted = *capacity ? *capacity * 2 : 16;
        if (wanted < *count + extra)
            wanted = *count + extra;
        items = realloc(items, wanted * item_size);
        if (!items)
            return NULL;
        memcpy(items_address, (void *)&items, sizeof(items));
        *capacity = wanted;
    }
    char *first = items + *count * item_size;
    *count += extra;
    return memset(first, 0, extra * item_size);
}
