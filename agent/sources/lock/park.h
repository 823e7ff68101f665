/* Timing the waits for locks of java.util.concurrent, by standing in for the native method Unsafe.park(). */
#pragma once

#include <jni.h>
#include <stdbool.h>

/* For a JNI job, once. The stand-in stays, and only passes calls on while sampling is off. Return: success. */
bool parks_watch(JNIEnv *jni);
