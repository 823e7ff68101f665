/* Writes windows as pprof profiles. */
#pragma once

#include "lib/formats/measure.h"
#include "lib/util/buffer.h"
#include "lib/window/window.h"

/* Appends a .pb.gz file with all of the window's sample types, cpu being the default. Return: 0 or a negative errno. */
int pprof_write_compressed(const struct window *window, struct buffer *out);

/* The same with only these measures, of which the first is the default. */
int pprof_write_measures(const struct window *window, const struct measures *measures, bool thread_names,
                         struct buffer *out);

/*
 * One profile from any number of windows, in pieces. Each call appends a gzip member to `out`, which the caller may
 * then write and empty. The writer holds on to names and code locations, but not to samples.
 */
struct pprof_writer;

/* The first measure is the default. `measures` must outlive the writer. NULL when out of memory. */
struct pprof_writer *pprof_writer_new(const struct measures *measures);
void pprof_writer_free(struct pprof_writer *writer);
int pprof_writer_add(struct pprof_writer *writer, const struct window *window, struct buffer *out);

/* Ends the profile with the times, periods, attributes and counters of `description`. */
int pprof_writer_finish(struct pprof_writer *writer, const struct window *description, struct buffer *out);
