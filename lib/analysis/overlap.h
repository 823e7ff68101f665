/*
 * Recordings of one JVM that cover the same time: the chunks of two recorders in one file, or two dumps of one
 * recording. That time counts once, and so does each kind of sample and event in it.
 */
#pragma once

#include "lib/formats/jfr/format.h"
#include "lib/window/window.h"

struct overlap_jvm;

/* All zeros is empty. */
struct overlap {
    ARRAY(struct overlap_jvm) jvms;
    size_t current; /* 1 + the index of the JVM that the file has been about so far; 0 at the start of each file */
    size_t dropped; /* samples */
};

/* Finds which JVM a window is of. Call it for each one in a file, before any is cut. Return: 0 or -ENOMEM. */
int overlap_identify(struct overlap *overlap, const struct window *window, enum jfr_origin origin);

/*
 * Sets `repeated` in that window, and removes what the JVM's earlier windows have told already.
 * Return: 0 or -ENOMEM.
 */
int overlap_remove(struct overlap *overlap, struct window *window);

void overlap_release(struct overlap *overlap);
