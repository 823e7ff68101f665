/* The resource attributes that take files to find out, and so are not the agent's job. See docs/backends.md. */
#pragma once

#include "schema/resource.h"

/* For the JVM's own exporter, whose folder and environment are the JVM's. After the first time it does nothing. */
void identity_complete(const struct ring_file *file);

/* Adds what the OpenTelemetry Java agent, if the @hints show it, finds in the application's files. */
void identity_add_service(struct resource *resource, const struct resource *hints);

/* Adds the host's id, the container and the pod. @root is where /proc and /etc are: "". */
void identity_add_place(struct resource *resource, const char *root, char *const *environment);
