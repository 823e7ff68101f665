#include "agent/jvm/jvmti.h"

#include <stdio.h>

JavaVM *java_vm;

jvmtiEnv *jvmti_open(const jvmtiCapabilities *capabilities, const jvmtiEventCallbacks *callbacks)
{
    jvmtiEnv *jvmti = NULL;

    if ((*java_vm)->GetEnv(java_vm, (void **)&jvmti, JVMTI_VERSION_1_2) != JNI_OK)
        return NULL;
    if ((capabilities && (*jvmti)->AddCapabilities(jvmti, capabilities) != JVMTI_ERROR_NONE) ||
        (callbacks && (*jvmti)->SetEventCallbacks(jvmti, callbacks, sizeof(*callbacks)) != JVMTI_ERROR_NONE)) {
        (*jvmti)->DisposeEnvironment(jvmti);
        return NULL;
    }
    return jvmti;
}

bool jvmti_enable(jvmtiEnv *jvmti, jvmtiEvent event, bool on)
{
    return (*jvmti)->SetEventNotificationMode(jvmti, on ? JVMTI_ENABLE : JVMTI_DISABLE, event, NULL) ==
           JVMTI_ERROR_NONE;
}

bool jvmti_property(jvmtiEnv *jvmti, const char *name, char *out, size_t size)
{
    char *value = NULL;
    bool found = (*jvmti)->GetSystemProperty(jvmti, name, &value) == JVMTI_ERROR_NONE && value;

    (void)snprintf(out, size, "%s", found ? value : "");
    if (found)
        (*jvmti)->Deallocate(jvmti, (unsigned char *)value);
    return found;
}

JNIEnv *jni_attach(const char *name)
{
    JavaVMAttachArgs arguments = {.version = JNI_VERSION_1_6, .name = (char *)name};
    JNIEnv *jni;

    return (*java_vm)->AttachCurrentThreadAsDaemon(java_vm, (void **)&jni, &arguments) == JNI_OK ? jni : NULL;
}

void jni_declare_references(JNIEnv *jni, jint count)
{
    const jint most = 65536;

    (void)(*jni)->EnsureLocalCapacity(jni, count < most ? count : most);
    (void)jni_failed(jni);
}

bool jni_failed(JNIEnv *jni)
{
    if (!(*jni)->ExceptionCheck(jni))
        return false;
    (*jni)->ExceptionClear(jni);
    return true;
}
