/* Runs a program as if the shell had: with our streams, terminal and process group. */
#pragma once

#include <stdint.h>

/*
 * launch_and_wait() - run @program, passing on the signals sent to us. Once it has ended, wait up to @grace_ns for
 * the processes that it left behind, exporters among them.
 * Return: its exit status as a shell gives it, or a negative errno if it could not be started.
 */
int launch_and_wait(char *const *program, uint64_t grace_ns);
