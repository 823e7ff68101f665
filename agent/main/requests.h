/* The mailbox: what the command asks of the agent. ring/layout.h describes each request. */
#pragma once

#include "ring/file.h"

/*
 * Context: the agent's thread, which must not be kept long. `reply` starts empty.
 * Return: 0; -EINPROGRESS to have the command ask again in a moment; or another negative errno, and why in `reply`.
 */
typedef int request_handler(const struct ring_letter *request, char reply[RING_REQUEST_SIZE]);

/* Answers the request that waits, if any. */
void requests_tend(const struct ring_file *file);
