/*
 * The windows of one recording, copied to a private store. The JVM's own store may be in a container, where it ends
 * with the JVM and nothing can be trusted, so it is held open and read only through descriptors.
 */
#pragma once

#include "cli/common/attach/contact.h"

/* Start with {.store = -1}. */
struct record_windows {
    int store;
    uint64_t before; /* the number of the last window that is not ours */

    /* For the caller to set: that of our last window, and of the one that our last JFR chunk came with. */
    uint64_t last, last_chunk;

    char copy[CONF_PATH_MAX]; /* the private store, once there is one */
    uint64_t count, chunk_count;
};

/* Just after the seal that starts the recording. Return: CLI_OK, or CLI_FAILED after a message. */
int record_windows_begin(struct record_windows *windows, const struct contact *contact);

/*
 * record_windows_collect() - copy the windows, and say if any is missing.
 * For a JVM that has ended, `last` is UINT64_MAX: that takes all, with what is left in the ring file.
 * Return: CLI_OK, or CLI_FAILED after a message.
 */
int record_windows_collect(struct record_windows *windows, const struct contact *contact);

/* Removes the copy. */
void record_windows_release(struct record_windows *windows);
