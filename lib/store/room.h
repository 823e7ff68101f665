/* How much of its file system a store may take, so that it never fills a disk or uses up a container's memory. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "conf/conf.h"

/* All in bytes. */
struct room {
    uint64_t total; /* 0 if the file system does not tell */
    uint64_t free;
    uint64_t memory; /* what the process may use, if the files count against that; else 0 */
};

/* retention.size */
struct room_ceiling {
    uint64_t size;
    bool chosen; /* by the user, who may give the store more than its usual share */
};

struct room_ceiling room_ceiling_of(const struct conf *conf);

/* Of the file system that `folder` is in. */
struct room room_measure(int folder);

/* The most that a store may hold, which now holds `used`. */
uint64_t room_limit(struct room room, struct room_ceiling ceiling, uint64_t used);

/* Whether a new file leaves the file system's last reserve to others. */
bool room_has(int folder, uint64_t size);
