/* Puts the chunks of the JVM's own recorder in the store. */
#pragma once

#include "lib/drain/journal.h"

/*
 * bridge_collect() - store each finished chunk, or with `all` the open one too, under the number of the open window.
 * A chunk that the store refuses is lost, and the user is told; but a dead JVM's waits if the journal is recovering.
 * Return: 0, or why one waits.
 */
int bridge_collect(struct journal *journal, bool all);
