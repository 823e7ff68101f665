/* HotSpot's attach listener: a socket in the JVM's /tmp, which it opens on SIGQUIT if a trigger file is there. */
#pragma once

#include "cli/common/target.h"

/*
 * listener_connect() - connect to the JVM, and have it listen first if need be.
 * @tmp: a descriptor of its /tmp, or the negative errno of the attempt to open it. Act as its user.
 * Return: the socket; -ENOENT if there is none and it may not be signalled; or -ECANCELED after a message.
 */
int listener_connect(const struct target *target, int tmp, bool may_signal);

/*
 * listener_load() - have the JVM load a library and call its Agent_OnAttach.
 * Return: CLI_OK; -EAGAIN if it refuses because it is starting or ending, as from JDK 26 on; or CLI_FAILED after a
 * message.
 */
int listener_load(const struct target *target, int socket, const char *library, const char *options);
