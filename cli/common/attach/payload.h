/* The agent and its exporter, where a JVM can reach them. */
#pragma once

#include "cli/common/target.h"

enum {
    PAYLOAD_PARTS = 2,
};

/* Start with all zeros. */
struct payload {
    char folder[PATH_MAX]; /* ours */
    struct buffer contents[PAYLOAD_PARTS];
    uint64_t devices[PAYLOAD_PARTS], inodes[PAYLOAD_PARTS];
};

/* Reads our own files, which the JVM's user may not be able to. Return: CLI_OK, or CLI_FAILED after a message. */
int payload_read(struct payload *payload, const struct target *target);
void payload_release(struct payload *payload);

/*
 * payload_place() - find the files in the process's own file system, or else copy them there. Act as its user.
 * @folder: where a copy goes; NULL for the first of the temporary folders that will do.
 * @agent:  gets the path at which the process finds the agent.
 * Return: CLI_OK, or CLI_FAILED after a message.
 */
int payload_place(const struct payload *payload, const struct target *target, const char *folder, char agent[PATH_MAX]);
