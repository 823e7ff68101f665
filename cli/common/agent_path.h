#pragma once

#include <limits.h>

/* Finds the agent that belongs to this command. Return: CLI_OK, or CLI_FAILED after a message. */
int cli_find_agent(char path[PATH_MAX]);
