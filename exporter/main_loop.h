/* The exporter's life: it serves one JVM from its start, or from a predecessor's death, to its end. */
#pragma once

#include "ring/file.h"

/*
 * main_loop() - seal windows as they fall due, and return once the run is over. The caller holds RING_LOCK_DRAIN, and
 * must exit afterwards without closing `file`. SIGALRM ends the process if it is still there long after the JVM.
 * Return: 0, or a negative errno if the ring file is left for a successor.
 */
int main_loop(const struct ring_file *file);
