/*
 * Trace links: giving the jar in otel/ a class through which to say which span is current.
 *
 * Either may come first. A jar that starts later looks for the class that is defined here; one that is running already
 * is found among the loaded classes, and told to look again. The jar loads no library, and the agent exports no name.
 */

#include <string.h>

#include "agent/base/say.h"
#include "agent/jvm/boot_class.h"
#include "agent/jvm/jni_job.h"
#include "agent/jvm/jvmti.h"
#include "agent/jvm/structs.h"
#include "agent/sample/link.h"
#include "agent/sample/source.h"
#include "agent/sources/trace/endpoints.h"

__asm__(".pushsection .rodata\n"
        "context_class: .incbin \"ringprof/agent/ThreadContext.class\"\n"
        "context_class_end:\n"
        ".popsection");
extern const jbyte context_class[] __attribute__((visibility("hidden")));
extern const jbyte context_class_end[] __attribute__((visibility("hidden")));

static _Atomic bool before_main;

/* Slots are never unmapped, and the buffer is known only to the thread, so is unused once the slot is another's. */
static jobject JNICALL context_in_table(JNIEnv *jni, jclass class)
{
    struct thread *thread = thread_enter(false);

    (void)class;
    if (!thread)
        return NULL;
    /* Some pools erase a thread's locals, and its context with them, even if a scope is open. */
    thread->trace.valid = 0;
    return (*jni)->NewDirectByteBuffer(jni, &thread->trace, sizeof(thread->trace));
}

static bool define_class(JNIEnv *jni)
{
    const JNINativeMethod natives[] = {
        {(char *)"startReading", (char *)"(Ljava/lang/ThreadLocal;)V", (void *)links_learn},
        {(char *)"contextInTable", (char *)"()Ljava/nio/ByteBuffer;", (void *)context_in_table},
        {(char *)"ended", (char *)"(Ljava/lang/String;JJJJJ)V", (void *)endpoints_count},
    };
    const jsize size = (jsize)((uintptr_t)context_class_end - (uintptr_t)context_class);
    jclass class = boot_class_define(jni, "ringprof/agent/ThreadContext", context_class, size);

    if (jni_failed(jni))
        return false;
    (void)(*jni)->RegisterNatives(jni, class, natives, sizeof(natives) / sizeof(natives[0]));
    return !jni_failed(jni);
}

static void wake_if_jar(jvmtiEnv *jvmti, JNIEnv *jni, jclass class)
{
    char *signature;

    if ((*jvmti)->GetClassSignature(jvmti, class, &signature, NULL) != JVMTI_ERROR_NONE)
        return;
    if (strcmp(signature, "Lringprof/otel/Agent;") == 0) {
        jmethodID connect = (*jni)->GetStaticMethodID(jni, class, "connect", "()V");

        if (!jni_failed(jni))
            (*jni)->CallStaticVoidMethod(jni, class, connect);
        (void)jni_failed(jni);
    }
    (*jvmti)->Deallocate(jvmti, (unsigned char *)signature);
}

/* Each class loader may have a copy. */
static void wake_jars(jvmtiEnv *jvmti, JNIEnv *jni)
{
    jclass *classes;
    jint count;

    if ((*jvmti)->GetLoadedClasses(jvmti, &count, &classes) != JVMTI_ERROR_NONE)
        return;
    jni_declare_references(jni, count + 4);
    for (jint i = 0; i < count; i++)
        wake_if_jar(jvmti, jni, classes[i]);
    (*jvmti)->Deallocate(jvmti, (unsigned char *)classes);
}

/* Before main(), only a Java agent can have used the jar. Asking is much quicker than going through the classes. */
static bool jar_may_be_running(JNIEnv *jni)
{
    jclass (*find_loaded)(JNIEnv *, jobject, jstring) = structs_symbol("JVM_FindLoadedClass");
    jstring name = before_main && find_loaded ? (*jni)->NewStringUTF(jni, "sun.instrument.InstrumentationImpl") : NULL;
    const bool ruled_out = name && !find_loaded(jni, NULL, name);

    return jni_failed(jni) || !ruled_out;
}

static void offer(JNIEnv *jni)
{
    jvmtiEnv *jvmti;

    if (!define_class(jni)) {
        say("samples will not be linked to traces: the JVM refuses the agent's class; set trace.enabled=false");
        return;
    }
    jvmti = jar_may_be_running(jni) ? jvmti_open(NULL, NULL) : NULL;
    if (jvmti) {
        wake_jars(jvmti, jni);
        (*jvmti)->DisposeEnvironment(jvmti);
    }
}

static void load(const struct conf *conf)
{
    (void)conf;
    before_main = true;
}

/* Jars go on writing while links are off, so every context is right when they are turned on again. */
static void configure(const struct conf *conf)
{
    static struct jni_job job = {.run = offer};
    static bool offered;
    const bool on = conf && conf->trace.enabled;

    links_enable(on);
    endpoints_enable(on);
    if (on && !offered)
        jni_job_run(&job);
    offered |= on;
    before_main = false;
}

const struct source trace_source = {.load = load, .configure = configure, .tend = endpoints_tend};
