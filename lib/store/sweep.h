/* One pass over the store that removes windows. It touches only regular files of this user's that have our names. */
#pragma once

#include <stdint.h>

#include "lib/store/room.h"

enum {
    SWEEP_SLACK_PARTS =
        20, /* a window may outstay its age, and a sweep undershoots the size, by this part of the limit */
};

/* The caller fills in the first group. Times are epoch ns. */
struct sweep {
    int64_t now;
    int64_t expired_before; /* windows that ended before this go */
    struct room room;       /* beyond room_limit() of these two, the largest service's oldest windows go */
    struct room_ceiling ceiling;

    uint64_t bytes_left; /* unwind tables included */
    int64_t oldest_left; /* the earliest end; `now` at most */
    uint64_t unsent_removed;
};

/* The store's newest window is spared for its size. Return: 0, or a negative errno with no window removed. */
int sweep_store(int store, struct sweep *sweep);
