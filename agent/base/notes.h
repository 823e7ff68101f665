/* Copies of the lines that the agent prints, for a command that cannot see the JVM's stderr. Context: any thread. */
#pragma once

#include <stdbool.h>

#include "ring/layout.h"

/* Forgets the lines so far, and keeps later ones or not. */
void notes_collect(bool on);

/* Never waits. A line with no room is left out. */
void notes_add(const char *line);

/* Moves the lines, each with its newline, to `out`. */
void notes_take(char out[RING_REQUEST_SIZE]);
