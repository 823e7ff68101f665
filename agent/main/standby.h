/* An agent that the command attaches: it prepares all, and then records only while an override says so. */
#pragma once

#include <stdbool.h>

/* Whether these options of Agent_OnAttach start with RING_STANDBY_OPTION. */
bool standby_is_asked(const char *options);

/*
 * standby_begin() - start to note what the agent says.
 * @earlier: the options with which this library was loaded and stayed off, or NULL.
 * Return: the options to load, for free(); NULL if there is no memory.
 */
char *standby_begin(const char *options, const char *earlier);

/* The attach listener starts a moment before the JVM is live. Waits for that, a few seconds at most. */
void standby_await_jvm(void);

/* Hands the command what the agent has said since. */
void standby_reply(const char *options);
