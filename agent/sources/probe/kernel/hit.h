/* The signal that a watch sends, and the sample that is taken then. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/*
 * hit_choose_signal() - install a handler for an event's signal: the timers', which is harmless should a library reset
 * every handler; or SIGTRAP, which is all that a deferred event can send.
 * Return: its number, or 0 if a library has taken it.
 */
int hit_choose_signal(bool deferred);

/* Whether that signal still reaches our handler. */
bool hit_has_signal(int number);
