/* Samples added up, for the formats that keep no times. */
#pragma once

#include "lib/window/window.h"

enum totals_detail {
    TOTALS_BY_THREAD = 1,
    TOTALS_BY_LINK = 2,
};

/*
 * Adds up the samples that agree in type, subject, state and stack, and in what `detail` names. The totals are in
 * order of first appearance. The caller frees `totals->items` whatever the result.
 * Return: 0 or -ENOMEM.
 */
int window_totals(const struct window *window, unsigned detail, window_samples *totals);

/* Replaces the window's samples by those totals. */
int window_fold(struct window *window, unsigned detail);
