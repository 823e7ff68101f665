/* Taking one thread's wall sample from the agent's thread, without disturbing it. */
#pragma once

#include "agent/jvm/threads/thread.h"

/* Starts a round whose visits each weigh `weight`. Return: false if it cannot be made. */
bool visit_begin(uint64_t now, uint64_t weight, uint64_t interval);
void visit(struct thread *thread);
void visit_end(void);

/* Writes what a thread is still owed, with no stack. Context: any thread. */
void visit_settle(struct thread *thread);
