/* What `explain` finds in the period of a page. */
#pragma once

#include "cli/common/selection.h"

/*
 * Reads the selection again, in every type, and appends the `Finding`s of common.js with commas between them.
 * Return: as selection_read().
 */
int findings_append_json(struct buffer *out, struct selection *selection);
