/* Metrics are sent from the stored window, and so it must hold their values. */
#pragma once

#include "lib/window/window.h"
#include "ring/file.h"

/*
 * Adds a ringprof.Health event for each total since the run's start, and for each level, as of the window's end.
 * With @as_exporter, this process's memory is the exporter's.
 */
void health_describe(struct window *window, const struct ring_file *file, const struct ring_seal *seal,
                     bool as_exporter);
