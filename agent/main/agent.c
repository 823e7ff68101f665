/* The entry points. Whatever goes wrong, they report success: a failure here would stop the JVM. */
#include <stdlib.h>
#include <string.h>

#include "agent/base/say.h"
#include "agent/jvm/capabilities.h"
#include "agent/jvm/flags.h"
#include "agent/jvm/jni_job.h"
#include "agent/jvm/structs.h"
#include "agent/jvm/stubs.h"
#include "agent/jvm/threads/discovery.h"
#include "agent/jvm/threads/java.h"
#include "agent/main/agent_thread.h"
#include "agent/main/crash.h"
#include "agent/main/identity.h"
#include "agent/main/instance.h"
#include "agent/main/out_of_memory.h"
#include "agent/main/process_list.h"
#include "agent/main/run.h"
#include "agent/main/settings.h"
#include "agent/main/sources.h"
#include "agent/main/standby.h"
#include "agent/walk/continuation.h"
#include "agent/walk/native/native.h"
#include "agent/walk/self_check.h"
#include "agent/walk/walk.h"

static char *options_while_off; /* of a load with enabled=false */

static void say_not_understood(const char *missing)
{
    say("not profiling: this JVM (version %u) has no %.*s, which the stack walker needs; try a newer ringprof",
        hotspot.version, (int)strcspn(missing, "|"), missing);
}

static bool understand(jvmtiEnv *jvmti)
{
    const char *missing;

    if (!structs_open(java_vm)) {
        say("not profiling: this JVM is not HotSpot");
        return false;
    }
    capabilities_learn(identity_java_version(jvmti));
    missing = hotspot_learn();
    if (missing)
        say_not_understood(missing);
    return !missing;
}

static bool can_walk(jvmtiEnv *jvmti, JNIEnv *jni)
{
    const char *missing;
    const char *failure;
    int err;

    crash_watch();
    out_of_memory_watch();
    process_list_tend();
    err = guard_install();
    if (!err)
        err = native_start(ring_file, settings()->store.dir);
    if (err) {
        say("not profiling: cannot prepare to walk stacks: %s", strerror(-err));
        return false;
    }
    missing = walk_start();
    if (!missing)
        missing = java_threads_start(jni);
    if (missing) {
        say_not_understood(missing);
        return false;
    }
    failure = walk_self_check(jvmti, jni);
    if (failure)
        say("not profiling: the stack walker failed its check on this build of JDK %u (%s); try a newer ringprof",
            hotspot.version, failure);
    return !failure;
}

static void start_sampling(jvmtiEnv *jvmti, JNIEnv *jni)
{
    int err;

    if (!run_allocate() || !can_walk(jvmti, jni)) {
        run_abandon();
        return;
    }
    run_begin();
    stubs_learn();
    if (!continuation_start(jni))
        say("the stacks of virtual threads will be cut short: this JVM's heap is not laid out as expected");
    discovery_scan();
    jni_jobs_lend(jni);
    sources_start();
    sources_configure(settings());
    err = agent_thread_start();
    if (err) {
        say("not profiling: cannot start the agent's thread: %s", strerror(-err));
        sources_configure(NULL);
        run_abandon();
    }
    jni_jobs_reclaim();
}

static void JNICALL on_init(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
    (void)thread;
    start_sampling(jvmti, jni);
}

static void JNICALL on_death(jvmtiEnv *jvmti, JNIEnv *jni)
{
    (void)jvmti;
    jni_jobs_lend(jni);
    run_close();
    jni_jobs_reclaim();
}

/* For a JVM that fails to start, and for native code that calls exit(). */
static __attribute__((destructor)) void on_process_exit(void)
{
    run_close();
}

static bool open_run(jvmtiEnv *jvmti, struct conf *conf)
{
    if (identity_is_brief_tool(jvmti))
        return false;
    instance_claim();
    settings_say_errors();
    return understand(jvmti) && run_open(jvmti, conf);
}

static void keep_options(const char *options)
{
    free(options_while_off);
    options_while_off = strdup(options ? options : "");
}

/* What can be done before the JVM runs. Return: NULL if there is to be no profiling. */
static jvmtiEnv *load(const char *options, bool standby)
{
    static atomic_flag loaded = ATOMIC_FLAG_INIT;
    const jvmtiEventCallbacks callbacks = {.VMInit = on_init, .VMDeath = on_death};
    struct conf *conf;
    jvmtiEnv *jvmti;

    if (instance_exists()) {
        if (options && options[0])
            say("the agent is named twice; it runs once, and the options of the later mention are ignored");
        return NULL;
    }
    if (atomic_flag_test_and_set(&loaded))
        return NULL;
    conf = settings_load(options);
    if (conf && !conf->enabled && !standby) {
        keep_options(options);
        atomic_flag_clear(&loaded);
        return NULL;
    }
    jvmti = conf ? jvmti_open(NULL, &callbacks) : NULL;
    if (!jvmti) {
        say("not profiling: this JVM gives no JVMTI environment");
        return NULL;
    }
    settings_adopt_properties(jvmti);
    if (!conf->enabled && !standby) {
        keep_options(options);
        (*jvmti)->DisposeEnvironment(jvmti);
        atomic_flag_clear(&loaded);
        return NULL;
    }
    if (!open_run(jvmti, conf)) {
        (*jvmti)->DisposeEnvironment(jvmti);
        /* The command may come again, with another ring.dir. */
        if (standby && !run_has_had_file()) {
            instance_release();
            atomic_flag_clear(&loaded);
        }
        return NULL;
    }
    /* Without it, compiled code says which line it is at only at calls and safepoint polls. */
    flag_prefer_on(PATCH_DEBUG_NON_SAFEPOINTS);
    discovery_hook();
    (void)jvmti_enable(jvmti, JVMTI_EVENT_VM_DEATH, true);
    return jvmti;
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved)
{
    jvmtiEnv *jvmti;

    (void)reserved;
    java_vm = vm;
    jvmti = load(options, false);
    if (jvmti) {
        java_threads_wrap_natives();
        stubs_listen();
        sources_load(settings());
        (void)jvmti_enable(jvmti, JVMTI_EVENT_VM_INIT, true);
    }
    return JNI_OK;
}

static void attach(JavaVM *vm, const char *options, bool standby)
{
    JNIEnv *jni;
    jvmtiEnv *jvmti = (*vm)->GetEnv(vm, (void **)&jni, JNI_VERSION_1_6) == JNI_OK ? load(options, standby) : NULL;

    if (jvmti)
        start_sampling(jvmti, jni);
}

JNIEXPORT jint JNICALL Agent_OnAttach(JavaVM *vm, char *options, void *reserved)
{
    (void)reserved;
    java_vm = vm;
    if (!standby_is_asked(options)) {
        attach(vm, options, false);
    } else if (!instance_exists()) {
        char *all = standby_begin(options, options_while_off);

        standby_await_jvm();
        if (all)
            attach(vm, all, true);
        standby_reply(options);
        free(all);
    }
    return JNI_OK;
}
