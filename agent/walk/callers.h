/* Telling the JVM's own calls of Java code from those that a program's native code asked for. */
#pragma once

#include "agent/walk/segment.h"

/* Call once, when the JVM is running. */
void callers_start(void);

/*
 * callers_are_jvm() - whether `caller`, the frame below an entry frame, is the JVM starting a thread or main(), or
 * serving Java code with class loading, reflection and the like. It reads a few words of the stack, and no table.
 */
bool callers_are_jvm(const struct walk *walk, struct registers caller);
