/* Writes windows as pprof profiles. */
#ifndef RINGPROF_ENCODE_PPROF_H
#define RINGPROF_ENCODE_PPROF_H

#include "exporter/util/buffer.h"
#include "exporter/window/window.h"

/* Appends a .pb.gz file with all of the window's sample types, cpu being the default. Return: 0 or -ENOMEM. */
int pprof_write_compressed(const struct window *window, struct buffer *out);

#endif
