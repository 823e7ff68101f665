/*
 * The JVM's unified log (JDK 11 and later), read in process. We add an output of our own, whose "file" is a function
 * here, so the user's outputs keep their lines, and nothing is written anywhere.
 */
#pragma once

#include <jni.h>
#include <stdbool.h>

/* Adds, changes or removes the output, to suit the groups that are on. For a JNI job. */
void log_listen(JNIEnv *jni);

/* Return: whether someone has removed the output since the last call, as `VM.log disable` does. */
bool log_was_removed(void);

/* Has the JVM deliver the lines that -Xlog:async still holds. For a JNI job. */
void log_flush(JNIEnv *jni);
