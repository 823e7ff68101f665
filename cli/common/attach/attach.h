/* Loading the agent into a running JVM, with no JDK tool. */
#pragma once

#include "cli/common/target.h"

/*
 * attach_agent() - load an agent that stays idle until it gets an override, and print what it says as it starts.
 * @options: more agent options, each after a comma. The JVM may show them, so they hold no secret.
 * @folder:  as for payload_place().
 * Return: CLI_OK, or CLI_FAILED after a message.
 */
int attach_agent(const struct target *target, const char *options, const char *folder);

/* Prints lines of the agent's as messages. */
void attach_relay(const struct target *target, const char *lines);
