/*
 * How chunks of the JVM's own recorder get from the agent to the exporter. Stored format.
 *
 * As the JVM opens chunk N, the agent gives the file a second name, which Flight Recorder's own deleting leaves alone:
 *
 *   RING_FILE.jvm/N           -> BASE/RING_NAME.jvm-chunks/N, a hard link to the chunk
 *   RING_FILE.jvm/repository  -> BASE/REPOSITORY, where Flight Recorder keeps its chunks
 *
 * RING_NAME is the ring file's last component. The exporter stores a finished chunk, then removes both of its names.
 * It adds a '+' to the symbolic link's name for each attempt. The `bridge_` words of struct ring_state do the rest.
 */
#pragma once

#include <limits.h>
#include <stdbool.h>

#include "ring/file.h"

#define RING_BRIDGE_REPOSITORY "repository"

/* Each writes a path, and returns whether it fits. The first is RING_FILE.jvm, the second BASE/RING_NAME.jvm-chunks. */
bool ring_bridge_index(const struct ring_file *file, char path[PATH_MAX]);
bool ring_bridge_spool(const struct ring_file *file, const char *base, char path[PATH_MAX]);

/* Return: a descriptor of a real folder that is this user's, or a negative errno. */
int ring_bridge_open(const char *path);

/* Cuts off a path's last component. Return: false if there is no slash. */
bool ring_bridge_go_up(char *path);

/* Whether this is how Flight Recorder names a chunk, or a repository: by date and time. */
bool ring_bridge_is_dated(const char *path);

/* Whether events of this type hold the environment, properties, JVM arguments or command lines. None is ever kept. */
bool ring_bridge_is_private(const char *event);
