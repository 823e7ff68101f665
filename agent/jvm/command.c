#include "agent/jvm/command.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "agent/jvm/capabilities.h"
#include "agent/jvm/java_calls.h"
#include "agent/jvm/jvmti.h"
#include "agent/jvm/structs.h"

typedef void *JNICALL management_function(jint version);
typedef jint JNICALL on_load_function(JavaVM *, void *);
typedef jstring JNICALL native_function(JNIEnv *, jobject, jstring);
typedef jstring JNICALL slot_function(JNIEnv *, jstring);

/* The JDK's own native method, which knows its JVM's management table. */
static native_function *from_library(JNIEnv *jni, management_function *management)
{
    const bool old = !jvm_has(JVM_MODULES);
    char path[PATH_MAX];
    Dl_info libjvm;

    if (!dladdr((void *)management, &libjvm) || !strrchr(libjvm.dli_fname, '/'))
        return NULL;
    (void)snprintf(path, sizeof(path), "%.*s/../libmanagement%s.so",
                   (int)(strrchr(libjvm.dli_fname, '/') - libjvm.dli_fname), libjvm.dli_fname, old ? "" : "_ext");

    void *library = dlopen(path, RTLD_LAZY);
    on_load_function *on_load = library ? (on_load_function *)dlsym(library, "JNI_OnLoad") : NULL;

    if (!on_load || on_load(java_vm, NULL) < JNI_VERSION_1_1 || jni_failed(jni))
        return NULL;
    return (native_function *)dlsym(
        library, old ? "Java_sun_management_DiagnosticCommandImpl_executeDiagnosticCommand"
                     : "Java_com_sun_management_internal_DiagnosticCommandImpl_executeDiagnosticCommand");
}

/* For an image without jdk.management. */
static slot_function *from_table(management_function *management)
{
    const struct command_slot known = capabilities_command_slot();
    void **table = known.table_version ? (void **)management(known.table_version) : NULL;

    return table ? (slot_function *)table[known.index] : NULL;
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

int command_run(JNIEnv *jni, const char *command, char *reply, size_t size)
{
    jstring output = NULL;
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
        (void)java_caught(jni, reply, size);
    else
        java_copy(jni, output, reply, size);
    if (jni_failed(jni))
        err = -ENOMEM;
    (void)(*jni)->PopLocalFrame(jni, NULL);
    return err;
}
