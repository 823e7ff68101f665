/* The mailbox: what the command asks of the agent. ring/layout.h describes each request. */
#pragma once

#include "ring/file.h"

/* Answers the request that waits, if any. */
void requests_tend(const struct ring_file *file);
