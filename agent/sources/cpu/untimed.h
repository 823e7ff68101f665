/*
 * Threads that could get no timer. Their CPU time is read from their clocks and written under [no timer], and threads
 * that are idle give up their timers to them. Every call is made with the thread table locked.
 */
#pragma once

#include "agent/jvm/threads/thread.h"

/* Takes note that making the thread's timer failed with `err`. Its time counts from now. */
void untimed_add(struct thread *thread, int err);

/* Writes the time that such a thread has used since it was last looked at. */
void untimed_settle(struct thread *thread);

/* `start_timer` gives a thread a timer, and returns 0 or a negative errno. */
void untimed_tend(int (*start_timer)(struct thread *thread));
