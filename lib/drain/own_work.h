/*
 * The agent's own work on the application's threads. The agent knows its own code, and ends such a stack in the mark
 * [ringprof]. What the JVM does in order to call the agent is known only by its names, and so only here.
 */
#pragma once

#include "lib/window/window.h"

/* `frames` are leaf first. Return: how many of them are the JVM's work for the agent, or 0. */
size_t own_work_in_jvm(const struct window *window, const uint32_t *frames, size_t depth);

/* Whether the stack ends in the mark. */
bool own_work_is(const struct window *window, uint32_t stack);
