/* Timing the waits for monitors. */
#pragma once

#include <jni.h>
#include <stdbool.h>

/* For a JNI job. Return: false if this JVM refuses. */
bool monitors_watch(bool on);
