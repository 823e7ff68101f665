/* The part of a sample that falls in a period. */
#pragma once

#include "lib/window/window.h"

/*
 * Narrows one of the window's samples to the times from `first` to `last`, both included. A run of wall samples keeps
 * the observations in that period, taken as evenly spaced: it stays whole periods, and adjacent cuts add up to it.
 * Return: whether any of it is left.
 */
bool window_narrow_sample(const struct window *window, struct window_sample *sample, int64_t first, int64_t last);
