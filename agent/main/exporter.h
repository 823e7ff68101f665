/* Starting the exporter, and another whenever it dies. */
#pragma once

#include "ring/file.h"

/* Says what went wrong. Return: whether one was started. */
bool exporter_start(const struct ring_file *file, char *const *environment);

/* For the agent's thread: starts a dead one's successor, after a growing pause. */
void exporter_tend(uint64_t now);

/* At the JVM's exit: waits until the last window is done with, or until `deadline`.
 * With `alone`, the agent's thread has stopped, and a dead exporter is replaced here. */
void exporter_await(uint64_t deadline, bool alone);

/* Ends it, for a run that was abandoned as it started. */
void exporter_dismiss(void);

/* Prints the lines that it has posted. */
void exporter_relay_messages(void);
