/*
 * Jobs that need a JNIEnv, such as turning a JVMTI event on. The agent's own thread has none, and must never wait for
 * a safepoint, so they run on a daemon thread that is attached to the JVM only while there are any.
 *
 * Jobs run one at a time, each in a local frame of its own; an exception left pending is cleared. One that is asked
 * for again before it has begun runs once. So let it read what is wanted now from atomics, and bring that about.
 */
#pragma once

#include <jni.h>
#include <stdbool.h>
#include <stdint.h>

#define JNI_JOB_THREAD_NAME "ringprof errands"

/* Static, with only `run` set. */
struct jni_job {
    void (*run)(JNIEnv *jni);
    struct jni_job *next;
    bool waiting;
};

/*
 * jni_job_run() - have it done, without waiting. Not for signal handlers.
 * In a source's start() and first configure() it is done at once, on that Java thread. So it is in the configure(NULL)
 * at the JVM's exit, if the JVM can still run it and no other is under way; else it is dropped.
 */
void jni_job_run(struct jni_job *job);

/* The same for a long job: never on the caller's thread, and so not at all once the JVM is exiting. */
void jni_job_post(struct jni_job *job);

/* Whether the JVM is exiting, when there is no point in undoing anything. */
bool jni_jobs_exiting(void);

/* Whether none waits or runs. */
bool jni_jobs_are_done(void);

/* For agent/main. From lend to reclaim, jni_job_run() on the calling thread uses `jni`. */
void jni_jobs_lend(JNIEnv *jni);
void jni_jobs_reclaim(void);

/* For the agent's thread: tries again if a thread could not be started or attached. */
void jni_jobs_tend(void);

/* Starts no more, and waits until `deadline` for the thread to leave the JVM. */
void jni_jobs_stop(uint64_t deadline);
