#include "agent/sources/bridge/recorder.h"

#include <stdio.h>
#include <string.h>

#include "agent/jvm/command.h"
#include "agent/jvm/java_calls.h"
#include "agent/jvm/jvmti.h"

#define FLIGHT_RECORDER "jdk/jfr/FlightRecorder"

static jobject keep(JNIEnv *jni, jobject local)
{
    return local ? (*jni)->NewGlobalRef(jni, local) : NULL;
}

static jclass find_flight_recorder(JNIEnv *jni)
{
    char reply[1];
    jclass class = (*jni)->FindClass(jni, FLIGHT_RECORDER);

    if (!jni_failed(jni))
        return class;
    /* A modular application may have left jdk.jfr out, and the JVM adds it for any JFR command. */
    (void)command_run(jni, "JFR.check", reply, sizeof(reply));
    class = (*jni)->FindClass(jni, FLIGHT_RECORDER);
    return jni_failed(jni) ? NULL : class;
}

static bool ask(JNIEnv *jni, jclass class, const char *question)
{
    jmethodID id = (*jni)->GetStaticMethodID(jni, class, question, "()Z");
    const bool answer = id && (*jni)->CallStaticBooleanMethod(jni, class, id);

    return !jni_failed(jni) && answer;
}

static jobject find_platform(JNIEnv *jni, jobject flight_recorder)
{
    jclass class = (*jni)->GetObjectClass(jni, flight_recorder);
    jfieldID field = (*jni)->GetFieldID(jni, class, "internal", "Ljdk/jfr/internal/PlatformRecorder;");
    jobject platform = field ? (*jni)->GetObjectField(jni, flight_recorder, field) : NULL;

    if (platform)
        (void)(*jni)->GetMethodID(jni, (*jni)->GetObjectClass(jni, platform), "rotateDisk", "()V");
    return jni_failed(jni) ? NULL : platform;
}

/* Without arguments the command only prints. */
static void read_configuration(JNIEnv *jni, struct recorder *recorder)
{
    static const char label[] = "Repository path: ";
    char reply[2 * PATH_MAX];

    (void)command_run(jni, "JFR.configure", reply, sizeof(reply));

    const char *line = strstr(reply, label);
    const char *path = line ? line + strlen(label) : "";

    (void)snprintf(recorder->repository, sizeof(recorder->repository), "%.*s", (int)strcspn(path, "\n"), path);
    recorder->preserves = strstr(reply, "Preserve repository: true") != NULL;
}

static jobject set_up(JNIEnv *jni)
{
    return java_call_class(jni, FLIGHT_RECORDER, "getFlightRecorder", "()L" FLIGHT_RECORDER ";");
}

bool recorder_peek(JNIEnv *jni, jobject *in_use)
{
    jclass class = find_flight_recorder(jni);

    if (!class || !ask(jni, class, "isAvailable"))
        return false;
    *in_use = ask(jni, class, "isInitialized") ? set_up(jni) : NULL;
    return true;
}

bool recorder_open(JNIEnv *jni, struct recorder *recorder)
{
    jobject in_use;

    if (recorder->flight_recorder)
        return true;
    if (!recorder_peek(jni, &in_use))
        return false;
    recorder->was_unused = !in_use;
    recorder->flight_recorder = keep(jni, set_up(jni));
    if (!recorder->flight_recorder)
        return false;
    recorder->platform = keep(jni, find_platform(jni, recorder->flight_recorder));
    read_configuration(jni, recorder);
    return true;
}

bool recorder_is_too_late(JNIEnv *jni)
{
    jobject runtime = java_call_class(jni, "java/lang/Runtime", "getRuntime", "()Ljava/lang/Runtime;");
    jobject no_hook = java_call_class(jni, "java/lang/Thread", "currentThread", "()Ljava/lang/Thread;");

    (void)java_call(jni, runtime, "removeShutdownHook", "(Ljava/lang/Thread;)Z", no_hook);
    return jni_failed(jni);
}

void recorder_apply(JNIEnv *jni, struct recorder *recorder, jobject settings)
{
    const bool fresh = !recorder->recording;

    if (fresh) {
        recorder->recording = keep(jni, java_call_class(jni, "jdk/jfr/Recording", "<init>", "()V"));
        (void)java_call(jni, recorder->recording, "setName", "(" JAVA_STRING ")V", java_string(jni, "ringprof"));
        /* So it holds on to one finished chunk only. Our links keep the others until they are stored. */
        (void)java_call(jni, recorder->recording, "setMaxSize", "(J)V", (jlong)1);
        (void)java_call(jni, recorder->recording, "setToDisk", "(Z)V", JNI_TRUE);
    }
    (void)java_call(jni, recorder->recording, "setSettings", "(Ljava/util/Map;)V", settings);
    if (fresh && !(*jni)->ExceptionCheck(jni) && !recorder_is_too_late(jni))
        (void)java_call(jni, recorder->recording, "start", "()V");
}

static bool is_running(JNIEnv *jni, jobject recording)
{
    char state[sizeof("RUNNING")];

    java_text(jni, java_call(jni, recording, "getState", "()Ljdk/jfr/RecordingState;").l, "name", state, sizeof(state));
    return strcmp(state, "RUNNING") == 0;
}

bool recorder_is_running(JNIEnv *jni, const struct recorder *recorder)
{
    return is_running(jni, recorder->recording);
}

/*
 * A snapshot is the public way to rotate, but it makes every recording that has jdk.OldObjectSample write those events
 * again, in a pause. The lock keeps the shutdown hook from ending the recorder between the check and the rotation.
 */
void recorder_rotate(JNIEnv *jni, const struct recorder *recorder)
{
    if (!recorder->platform) {
        jobject snapshot = java_call(jni, recorder->flight_recorder, "takeSnapshot", "()Ljdk/jfr/Recording;").l;

        (void)java_call(jni, snapshot, "close", "()V");
    } else if (!(*jni)->ExceptionCheck(jni) && (*jni)->MonitorEnter(jni, recorder->platform) == JNI_OK) {
        if (recorder_is_running(jni, recorder))
            (void)java_call(jni, recorder->platform, "rotateDisk", "()V");
        (void)(*jni)->MonitorExit(jni, recorder->platform);
    }
}

bool recorder_stop(JNIEnv *jni, struct recorder *recorder)
{
    /* The shutdown hook deletes the repository. Closing after that has JDK 11 complain on stdout. */
    const bool closes = !recorder_is_too_late(jni);

    if (closes)
        (void)java_call(jni, recorder->recording, "close", "()V");
    (*jni)->DeleteGlobalRef(jni, recorder->recording);
    recorder->recording = NULL;
    return !jni_failed(jni) && closes;
}

struct survey {
    jobject ours;
    struct company company;
};

static void note_recording(JNIEnv *jni, jobject recording, void *context)
{
    struct survey *survey = context;

    if (!recording || (*jni)->IsSameObject(jni, recording, survey->ours))
        return;
    survey->company.count++;
    if (is_running(jni, recording) && !java_call(jni, recording, "isToDisk", "()Z").z)
        survey->company.in_memory = true;
}

struct company recorder_company(JNIEnv *jni, const struct recorder *recorder)
{
    struct survey survey = {.ours = recorder->recording};

    java_each(jni, java_call(jni, recorder->flight_recorder, "getRecordings", "()Ljava/util/List;").l, note_recording,
              &survey);
    return survey.company;
}
