/* Turns jfr.events into the settings of a recording. */
#pragma once

#include <jni.h>

/*
 * choice_settings() - says what is wrong with any item of `events`, and goes on without it.
 * Return: a java.util.Map; NULL if it would turn nothing on, or with an exception pending.
 */
jobject choice_settings(JNIEnv *jni, jobject flight_recorder, const char *events);

/* Return: NULL, or why the event must stay off. */
const char *choice_objection(const char *event);
