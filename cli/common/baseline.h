/* The period that another is compared with. */
#pragma once

#include "cli/common/selection.h"

#define BASELINE_OPTIONS                                                    \
    {"base-since", 0, "TIME", "Compare with the period from this time"},    \
    {                                                                       \
        "base-until", 0, "TIME", "Compare with the period before this time" \
    }

/* Whether one of those options was given. */
bool baseline_is_given(const struct cli_arguments *args);

/*
 * Sets the period of `before` from those options, or else to as long a time just before `after`. What is not given
 * of the two periods' inner edges is filled in so that they meet.
 * Return: CLI_OK, or CLI_USAGE after a message.
 */
int baseline_parse(const struct cli_arguments *args, struct store_query *before, struct store_query *after);
