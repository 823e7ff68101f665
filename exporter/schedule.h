/* When the open window is to be sealed. Windows count from the JVM's own start, so a fleet's do not coincide. */
#pragma once

#include "conf/conf.h"
#include "ring/file.h"

struct schedule {
    uint64_t last_seal; /* or the start of the run */
    bool has_sealed;
    bool failed; /* the last window waits for another try */
};

/* Return: a time on the ring file's clock, which may have passed. It changes only with a ring of the bell. */
uint64_t schedule_next(const struct schedule *schedule, const struct ring_file *file, const struct conf *conf);
