/* The JVM's diagnostic commands, as jcmd runs them. */
#pragma once

#include <jni.h>
#include <stddef.h>

/*
 * command_run() - run one, such as "VM.log list". It may wait for a safepoint, and leaves no exception pending.
 * `reply` gets its output, cut to fit, or what it threw. Many commands report a failure only in their output.
 * Return: 0; -EINVAL if it threw, as an unknown command does; -ENOSYS if this JVM offers no way; or -ENOMEM.
 */
int command_run(JNIEnv *jni, const char *command, char *reply, size_t size);
