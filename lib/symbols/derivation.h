/*
 * rules_derive() in a child process. libunwind aborts on some unwind data, which must not cost the profile; the
 * megabytes that it takes leave with the child; and the work can be dropped at any moment.
 */
#pragma once

#include <sys/types.h>

#include "lib/symbols/binary.h"
#include "ring/file.h"

struct derivation_job {
    pid_t child;
    int fd; /* yields the table, then ends */
};

/*
 * derivation_start() - start the child. It lets go of `file` and of every descriptor, and so of every lock, and it
 * dies with the calling thread. After success, call derivation_end().
 * Return: 0 or a negative errno.
 */
int derivation_start(const struct binary *library, const struct ring_file *file, struct derivation_job *job);

/* Takes what has arrived; it blocks unless `fd` is readable. Return: 1 for more to come, 0 at the end, or an errno. */
int derivation_read(const struct derivation_job *job, struct buffer *table);

/* Ends the child if it is still at work. Return: the CPU time that it took, in nanoseconds. */
uint64_t derivation_end(struct derivation_job *job);
