#include "agent/sources/bridge/policy.h"

#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "agent/base/say.h"
#include "agent/jvm/java_calls.h"
#include "agent/sources/bridge/choice.h"
#include "agent/sources/bridge/chunk_names.h"
#include "agent/sources/bridge/recorder.h"
#include "agent/walk/scratch.h"
#include "ring/bridge.h"

#define MOVE_IT "-XX:FlightRecorderOptions=repository=DIR"

enum {
    MIB = 1 << 20,
    FEWEST_INODES = 64,
    EXCEPTION_MAX = 300,
};

enum obstacle {
    NO_OBSTACLE,
    LOW_SPACE,
    FILE_SIZE_LIMIT,
    MEMORY_RECORDING,
    CLOGGED,
};

static struct recorder recorder;
static char chosen[CONF_PATH_MAX]; /* the jfr.events that `settings` came from */
static jobject settings;           /* NULL: nothing is recorded until jfr.events changes */
static enum obstacle obstacle;
static struct company company;
static uint32_t chunks_seen;

static void stop(JNIEnv *jni)
{
    atomic_store(&ring_file->state->bridge_running, 0);
    atomic_store(&ring_file->state->bridge_alone, 0);
    chunks_claim(false);
    if (recorder.recording && recorder_stop(jni, &recorder))
        chunks_finish();
}

static void forget_settings(JNIEnv *jni)
{
    (*jni)->DeleteGlobalRef(jni, settings);
    settings = NULL;
    obstacle = NO_OBSTACLE;
}

static void choose(JNIEnv *jni, const char *events)
{
    (void)snprintf(chosen, sizeof(chosen), "%s", events);
    forget_settings(jni);
    if (!events[0] || recorder_is_too_late(jni))
        return;
    if (!recorder_open(jni, &recorder)) {
        if (!(*jni)->ExceptionCheck(jni))
            say("jfr.events is ignored: " RECORDER_MISSING);
        return;
    }

    jobject map = choice_settings(jni, recorder.flight_recorder, events);

    settings = map ? (*jni)->NewGlobalRef(jni, map) : NULL;
    if (settings && recorder.recording)
        recorder_apply(jni, &recorder, settings);
}

static void find_base(char base[PATH_MAX])
{
    (void)snprintf(base, PATH_MAX, "%s", recorder.repository);
    if (ring_bridge_is_dated(base) && ring_bridge_go_up(base) && !base[0])
        (void)snprintf(base, PATH_MAX, "/");
}

static bool has_room(const char *base, uint64_t floor)
{
    struct statvfs disk;

    /* Some file systems do not count their blocks, or their inodes. */
    return statvfs(base, &disk) != 0 || ((!disk.f_blocks || (uint64_t)disk.f_bavail * disk.f_frsize >= floor) &&
                                         (!disk.f_files || disk.f_favail >= FEWEST_INODES));
}

static enum obstacle find_obstacle(const char *base, uint64_t min_free)
{
    struct rlimit file_size;

    if (company.in_memory)
        return MEMORY_RECORDING;
    /* Stopping frees our own chunks, which alone should not start us again. */
    if (!has_room(base, obstacle == LOW_SPACE ? min_free + min_free / 2 : min_free))
        return LOW_SPACE;
    if (getrlimit(RLIMIT_FSIZE, &file_size) == 0 && file_size.rlim_cur < min_free)
        return FILE_SIZE_LIMIT;
    return chunks_are_clogged() ? CLOGGED : NO_OBSTACLE;
}

static void say_obstacle(const char *base, uint64_t min_free)
{
    const unsigned long long mib = min_free / MIB;

    switch (obstacle) {
    case LOW_SPACE:
        say("the JFR bridge has stopped: %s has less than %llu MiB of free space (jfr.min.free), and a full disk would "
            "end the JVM; free some, or give the JVM " MOVE_IT,
            base, mib);
        break;
    case FILE_SIZE_LIMIT:
        say("the JFR bridge has stopped: files are limited to less than %llu MiB (jfr.min.free), and reaching that "
            "would end the JVM; raise ulimit -f",
            mib);
        break;
    case MEMORY_RECORDING:
        say("the JFR bridge has stopped while a recording with disk=false runs, which would lose its events to ours");
        break;
    case CLOGGED:
        say("the JFR bridge has stopped until the exporter has taken the chunks that wait in %s", base);
        break;
    case NO_OBSTACLE:
        say("the JFR bridge is recording again");
        break;
    }
}

/* Whoever starts or stops a recording, or moves the repository, also begins a chunk. */
static void look_around(JNIEnv *jni)
{
    if (recorder.recording && chunks_seen == chunks_count())
        return;
    chunks_seen = chunks_count();
    if (recorder.recording)
        chunks_repository(recorder.repository);
    company = recorder_company(jni, &recorder);
    atomic_store(&ring_file->state->bridge_alone, recorder.recording && !company.count && !recorder.preserves);
}

static void start(JNIEnv *jni)
{
    const uint32_t before = chunks_count();

    chunks_claim(true);
    recorder_apply(jni, &recorder, settings);
    if (!recorder_is_running(jni, &recorder)) {
        forget_settings(jni);
    } else if (chunks_count() == before) {
        say("jfr.events is ignored: this JVM opens its chunks in a way that the bridge cannot follow; try a newer "
            "ringprof");
        forget_settings(jni);
    } else {
        look_around(jni);
        if (recorder.was_unused && !company.count)
            (void)chmod(recorder.repository, 0700);
        atomic_store(&ring_file->state->bridge_running, 1);
    }
}

static void keep_going(JNIEnv *jni, uint64_t min_free, bool rotate)
{
    char base[PATH_MAX];

    if ((rotate || chunks_seen != chunks_count()) && recorder.recording && !recorder_is_running(jni, &recorder)) {
        if (!(*jni)->ExceptionCheck(jni) && !recorder_is_too_late(jni))
            say("the JFR bridge has stopped: somebody stopped its recording; change jfr.events to start it again");
        forget_settings(jni);
        return;
    }
    look_around(jni);
    find_base(base);

    const enum obstacle found = find_obstacle(base, min_free);

    if ((*jni)->ExceptionCheck(jni))
        return;
    if (found != obstacle) {
        obstacle = found;
        say_obstacle(base, min_free);
    }
    if (obstacle)
        stop(jni);
    else if (!recorder.recording)
        start(jni);
    else if (rotate)
        recorder_rotate(jni, &recorder);
}

bool policy_tend(JNIEnv *jni, const struct wish *wish, bool rotate)
{
    char exception[EXCEPTION_MAX];

    if (strcmp(wish->events, chosen) != 0)
        choose(jni, wish->events);
    if (settings && !(*jni)->ExceptionCheck(jni))
        keep_going(jni, wish->min_free, rotate);

    const bool threw = java_caught(jni, exception, sizeof(exception));
    const int unlinked = chunks_take_error();

    if (threw && !recorder_is_too_late(jni))
        say("the JFR bridge has stopped: Flight Recorder failed with %s%s", exception,
            recorder.flight_recorder ? "" : "; if it has nowhere to write, give the JVM " MOVE_IT);
    if (unlinked)
        say("the JFR bridge has stopped: cannot make a hard link to a chunk in %s: %s; give the JVM " MOVE_IT,
            recorder.repository, strerror(-unlinked));
    if (threw || unlinked)
        forget_settings(jni);
    if (!settings)
        stop(jni);
    return settings != NULL;
}
