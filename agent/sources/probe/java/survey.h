/* What a probe would find among the loaded classes. It changes nothing. */
#pragma once

#include "agent/sources/probe/common/probe.h"
#include "agent/sources/probe/java/classes.h"

#define SURVEY_WAITING "its class is not loaded yet"

/* The verdict on one class that the probe names. Context: as classes.h. */
enum verdict survey_class(JNIEnv *jni, const struct conf_probe *spec, const struct loaded_class *class);

struct survey {
    enum ring_probe_state state; /* ACTIVE if any class of that name can be probed, WAITING or REFUSED */
    const char *why;
};

/* In a JNI job. */
struct survey survey_take(JNIEnv *jni, const struct conf_probe *spec);

/* The same for the agent's thread, as `try` of struct probe_kind. */
enum ring_probe_state survey_try(const struct conf_probe *spec, struct textbuf *why);
