/* Our one recording in the JVM's Flight Recorder. For the bridge's thread. Failures are left as pending exceptions. */
#pragma once

#include <jni.h>
#include <limits.h>
#include <stdbool.h>

#define RECORDER_MISSING "this JVM has no Flight Recorder; it needs the jdk.jfr module, and no -XX:-FlightRecorder"

/* All zeros at first. The objects are global references. */
struct recorder {
    jobject flight_recorder;
    jobject platform;  /* its jdk.jfr.internal.PlatformRecorder; NULL if this JDK's is not as we know it */
    jobject recording; /* NULL while there is none */
    bool was_unused;   /* nobody had used Flight Recorder before us */
    bool preserves;    /* the user wants the repository to outlast the JVM */
    char repository[PATH_MAX];
};

/* The recordings that are not ours. */
struct company {
    unsigned count;
    bool in_memory; /* one of them runs with disk=false */
};

/* Return: whether this JVM has one. Only if somebody has set it up already, `in_use` gets a local reference to it. */
bool recorder_peek(JNIEnv *jni, jobject *in_use);

/* Sets Flight Recorder up, which takes up to a second of CPU. Return: false if this JVM has none, or on failure. */
bool recorder_open(JNIEnv *jni, struct recorder *recorder);

/* Whether shutdown hooks have begun to run. Flight Recorder's ends all recordings, and none may start after it. */
bool recorder_is_too_late(JNIEnv *jni);

/* Starts the recording with `settings`, a java.util.Map, or gives them to the one that runs. */
void recorder_apply(JNIEnv *jni, struct recorder *recorder, jobject settings);

/* False also once somebody else has stopped it. */
bool recorder_is_running(JNIEnv *jni, const struct recorder *recorder);

/* Finishes the chunk and begins the next. */
void recorder_rotate(JNIEnv *jni, const struct recorder *recorder);

/* Return: whether its last chunk is closed. If not, the shutdown hook will see to that. */
bool recorder_stop(JNIEnv *jni, struct recorder *recorder);

struct company recorder_company(JNIEnv *jni, const struct recorder *recorder);
