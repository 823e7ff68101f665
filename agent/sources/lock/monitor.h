/* Timing the waits for monitors. */
#pragma once

#include <stdbool.h>

/* For a JNI job. Return: false if this JVM refuses. */
bool monitors_watch(bool on);
