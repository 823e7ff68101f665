/* Moments as people type them. */
#pragma once

#include <stdint.h>

#include "cli/common/command.h"

/*
 * cli_parse_time() - read "now", "10m" (that long before @now), "03:12" (the last time that the clock showed it),
 * "2026-03-01T03:12:30.5+01:00" or a part of it, or "@1772331150". With no zone, the local one applies.
 * Times are in nanoseconds since 1970.
 * Return: NULL, or the cause and cure of the refusal.
 */
const char *cli_parse_time(const char *text, int64_t now, int64_t *time);

/*
 * Reads the options --since and --until; one that was not given is left alone.
 * Return: CLI_OK, or CLI_USAGE after a message.
 */
int cli_period(const struct cli_arguments *args, int64_t *since, int64_t *until);

/* The same for the options named @from and @to. */
int cli_named_period(const struct cli_arguments *args, const char *from, const char *to, int64_t *since,
                     int64_t *until);
