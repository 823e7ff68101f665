/* The events that this JVM's Flight Recorder knows, and what their settings take. */
#pragma once

#include <jni.h>

#include "base/slice.h"

enum {
    CATALOGUE_TEXT_MAX = 256,
};

struct catalogue_event {
    char name[CATALOGUE_TEXT_MAX];
    char settings[CATALOGUE_TEXT_MAX]; /* their names, with spaces between */
};

/* All zeros is empty. free() releases `events`. */
struct catalogue {
    struct catalogue_event *events;
    size_t count;
    bool incomplete; /* memory ran out */
};

void catalogue_read(JNIEnv *jni, jobject flight_recorder, struct catalogue *catalogue);

/* In a pattern, `*` stands for any text, letter case does not matter, and "jdk." may be left out. */
bool catalogue_matches(struct slice pattern, const char *name);

/* By its exact name, or NULL. */
const struct catalogue_event *catalogue_find(const struct catalogue *catalogue, struct slice name);

/* The name that is a few slips from `typed`, or NULL. */
const char *catalogue_nearest(const struct catalogue *catalogue, struct slice typed);

/*
 * Flight Recorder ignores some wrong values in silence, and complains of others on stdout.
 * Return: NULL if it will take the value, else what to write instead.
 */
const char *catalogue_judge_value(struct slice setting, struct slice value);
