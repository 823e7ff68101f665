/* The exporter's life: it attends one JVM from its start, or from a predecessor's death, to its end. */
#ifndef RINGPROF_EXPORTER_ATTEND_H
#define RINGPROF_EXPORTER_ATTEND_H

#include "ring/file.h"

/*
 * attend() - seal windows as they fall due, and return once the run is over. The caller holds RING_LOCK_DRAIN, and
 * must exit afterwards without closing `file`. SIGALRM ends the process if it is still there long after the JVM.
 * Return: 0, or a negative errno if the ring file is left for a successor.
 */
int attend(const struct ring_file *file);

#endif
