/* What a probe would find among the loaded classes. It changes nothing. */
#ifndef AGENT_PROBE_JAVA_SURVEY_H
#define AGENT_PROBE_JAVA_SURVEY_H

#include "agent/probe/java/classes.h"
#include "agent/probe/probe.h"

#define SURVEY_WAITING "its class is not loaded yet"

/* The verdict on one class that the probe names. Context: as classes.h. */
enum verdict survey_class(JNIEnv *jni, const struct conf_probe *spec, const struct loaded_class *class);

struct survey {
    enum ring_probe_state state; /* ACTIVE if any class of that name can be probed, WAITING or REFUSED */
    const char *why;
};

/* In an errand. */
struct survey survey_take(JNIEnv *jni, const struct conf_probe *spec);

/* The same for the agent's thread, as `try` of struct probe_kind. */
enum ring_probe_state survey_try(const struct conf_probe *spec, struct phrase *why);

#endif
