/* Finding the ring files of profiled JVMs. */
#pragma once

#include <stdint.h>

#include "cli/common/command.h"
#include "cli/common/target.h"
#include "conf/conf.h"
#include "lib/util/intern.h"
#include "ring/file.h"

/* Return: CLI_OK, or CLI_USAGE after a message. */
int cli_parse_pid(const struct cli_command *command, const char *text, uint32_t *pid);

/* Adds the ring files in the folder of --rings, or else wherever agents with these settings put them. `args` may
 * be NULL. Return: 0 or -errno. */
int cli_find_rings(const struct cli_arguments *args, const struct conf *conf, struct intern *paths);

/*
 * cli_open_ring_of() - open the ring file that a process has mapped, in whatever container.
 * Return: as ring_file_open(); -ESRCH if it has none; -ENOENT if that has lost its name.
 */
int cli_open_ring_of(const struct target *target, struct ring_file **file);

/* The same, with -ESRCH for every way of not finding one. */
int cli_open_ring_of_process(uint32_t pid, struct ring_file **file);

/* Cause and cure of an error of ring_file_open(). */
const char *cli_ring_error(int err);
