/* A thread's names, which its own handler or the agent's thread may be reading while they change. */
#pragma once

#include "agent/jvm/threads/thread.h"
#include "agent/walk/scratch.h"

/* Context: signal handler. Return: the thread's name in the scratch's generation, or 0. */
ring_ref thread_ref(struct thread *thread, struct scratch *scratch);
