#include "agent/jvm/command.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "agent/jvm/jvmti.h"
#include "agent/jvm/layout.h"
#include "agent/jvm/structs.h"

typedef void *JNICALL management_function(jint version);
typedef jint JNICALL on_load_function(JavaVM *, void *);
typedef jstring JNICALL native_function(JNIEnv *, jobject, jstring);
typedef jstring JNICALL slot_function(JNIEnv *, jstring);

/* The JDK's own native method, which knows its JVM's management table. */
static native_function *from_library(JNIEnv *jni, management_function *management)
{
    const bool old = hotspot.version == 8;
    char path[PATH_MAX];
    Dl_info libjvm;
    JavaVM *vm;

    if (!dladdr((void *)management, &libjvm) || !strrchr(libjvm.dli_fname, '/') ||
        (*jni)->GetJavaVM(jni, &vm) != JNI_OK)
        return NULL;
    (void)snprintf(path, sizeof(path), "%.*s/../libmanagement%s.so",
                   (int)(strrchr(libjvm.dli_fname, '/') - libjvm.dli_fname), libjvm.dli_fname, old ? "" : "_ext");

    void *library = dlopen(path, RTLD_LAZY);
    on_load_function *on_load = library ? (on_load_function *)dlsym(library, "JNI_OnLoad") : NULL;

    if (!on_load || on_load(vm, NULL) < JNI_VERSION_1_1 || jni_failed(jni))
        return NULL;
    return (native_function *)dlsym(
        library, old ? "Java_sun_management_DiagnosticCommandImpl_executeDiagnosticCommand"
                     : "Java_com_sun_management_internal_DiagnosticCommandImpl_executeDiagnosticCommand");
}

/* For an image without jdk.management. The slot moves between releases, and a wrong one crashes: never guess it. */
static slot_function *from_table(management_function *management)
{
    static const struct {
        uint32_t release;
        jint table_version;
        size_t slot;
    } known[] = {
        {8, 0x20010000, 39}, {11, 0x20020000, 37}, {17, 0x20030000, 38}, {21, 0x20040000, 39}, {25, 0x20040000, 39},
    };

    for (size_t i = 0; i < sizeof(known) / sizeof(known[0]); i++) {
        void **table = known[i].release == hotspot.version ? (void **)management(known[i].table_version) : NULL;

        if (table)
            return (slot_function *)table[known[i].slot];
    }
    return NULL;
}

static int execute(JNIEnv *jni, jstring command, jstring *output)
{
    static native_function *_Atomic native;
    static slot_function *_Atomic slot;
    management_function *management = (management_function *)structs_symbol("JVM_GetManagement");

    if (management && !native && !slot) {
        native = from_library(jni, management);
        (void)jni_failed(jni);
        slot = native ? NULL : from_table(management);
    }
    if (!native && !slot)
        return -ENOSYS;
    *output = native ? native(jni, NULL, command) : slot(jni, command);
    return (*jni)->ExceptionCheck(jni) ? -EINVAL : 0;
}

static jstring take_exception(JNIEnv *jni)
{
    jthrowable thrown = (*jni)->ExceptionOccurred(jni);
    jmethodID describe;
    jstring text;

    (*jni)->ExceptionClear(jni);
    describe = (*jni)->GetMethodID(jni, (*jni)->GetObjectClass(jni, thrown), "toString", "()Ljava/lang/String;");
    if (jni_failed(jni))
        return NULL;
    text = (*jni)->CallObjectMethod(jni, thrown, describe);
    return jni_failed(jni) ? NULL : text;
}

int command_run(JNIEnv *jni, const char *command, char *reply, size_t size)
{
    jstring output = NULL;
    const char *text;
    jstring line;
    int err;

    reply[0] = '\0';
    if ((*jni)->PushLocalFrame(jni, 8) != JNI_OK) {
        (void)jni_failed(jni);
        return -ENOMEM;
    }
    line = (*jni)->NewStringUTF(jni, command);
    err = jni_failed(jni) ? -ENOMEM : execute(jni, line, &output);
    if (err == -EINVAL)
        output = take_exception(jni);
    text = output ? (*jni)->GetStringUTFChars(jni, output, NULL) : NULL;
    if (text) {
        (void)snprintf(reply, size, "%s", text);
        (*jni)->ReleaseStringUTFChars(jni, output, text);
    } else if (jni_failed(jni) && !err) {
        err = -ENOMEM;
    }
    (void)(*jni)->PopLocalFrame(jni, NULL);
    return err;
}
