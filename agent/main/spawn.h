/*
 * Starting a program that the application need not know of: it is no child that wait() or ProcessHandle would find.
 * One caller at a time.
 */
#pragma once

#include <sys/types.h>

/* Says once what is to be started. All that the two arrays point to must stay. */
void spawn_prepare(char *const *arguments, char *const *environment);

/* Return: its id; 0 if that is not known, as under an emulator; or a negative errno. */
pid_t spawn_unseen(void);
