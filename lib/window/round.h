/* JFR readers count events, so CPU and wall weights are stored as whole periods. */
#pragma once

#include "lib/window/window.h"

/*
 * Rounds each CPU and wall value to a multiple of the window's period, and removes the samples that come to nothing.
 * Call it on a filled window, before any writer.
 *
 * Remainders carry from sample to sample, so the totals of the window, of each thread and of each stack on a thread
 * move by less than one period. The first remainder is drawn from the run id and number: there is no bias, and the
 * same window always rounds the same way. A rounded window stays as it is.
 *
 * Return: 0, -ENOMEM, or -EINVAL if there are samples of a type whose period is not set.
 */
int window_round(struct window *window);

bool window_is_rounded(const struct window *window);
