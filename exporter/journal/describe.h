/* What a window says beside its records: whose it is, the settings, the counters, and how the JVM ended. */
#ifndef RINGPROF_JOURNAL_DESCRIBE_H
#define RINGPROF_JOURNAL_DESCRIBE_H

#include "conf/conf.h"
#include "exporter/window/window.h"
#include "ring/file.h"

/* Sets the resource attributes. service.name is always among them. */
void describe_resource(struct window *window, const struct ring_file *file, const struct conf *conf);

/* All of it. Return: 0 or -ENOMEM. */
int describe_window(struct window *window, const struct ring_file *file, const struct conf *conf,
                    const struct ring_seal *previous, const struct ring_seal *seal);

#endif
