/* Walking a thread's stack, Java and native frames in their true order, into a scratch. */
#pragma once

#include <ucontext.h>

#include "agent/walk/scratch.h"

/* Call once the JVM is running and guarded reads work. Return: NULL, or the name of what is missing. */
const char *walk_start(void);

/* Whether the handler of that signal can make guarded reads, and has the stack for a walk. */
bool walk_is_possible(const ucontext_t *context);

/*
 * walk_interrupted() - add the stack of the thread that a signal interrupted. It always adds a frame or a mark.
 * `java_thread` is its JavaThread, or 0. Context: that signal's handler.
 */
void walk_interrupted(struct scratch *scratch, uintptr_t java_thread, const ucontext_t *context);

/* The same for a thread that is at the first instruction of a native function, whose caller is then certain. */
void walk_entered(struct scratch *scratch, uintptr_t java_thread, const ucontext_t *context);

/* The same for the calling thread, from the frame that a call will return to. It must not block SIGSEGV or SIGBUS. */
void walk_caller(struct scratch *scratch, uintptr_t java_thread, uintptr_t pc, uintptr_t sp, uintptr_t fp);

/*
 * walk_java_frames() - add the Java frames of a thread that is outside Java code: the caller itself, in a callback of
 * the JVM, or another thread, in which case the caller must see to it that the thread did not run meanwhile.
 * Native code that has called Java is among them, unless it is the JVM's own.
 * Return: the Method of its innermost frame, or 0.
 */
uintptr_t walk_java_frames(struct scratch *scratch, uintptr_t java_thread);
