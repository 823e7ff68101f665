/* Flame graphs as one self-contained page. */
#pragma once

#include "cli/common/selection.h"

/*
 * A graph for each selected type, under a timeline.
 * Return: 0; -ENODATA, with nothing written, if there is no sample; or as selection_read().
 */
int html_profile(struct selection *selection, int fd);

/* A differential graph of the one type that both select, each side divided by its time. Return: as above. */
int html_diff(struct selection *before, struct selection *after, int fd);
