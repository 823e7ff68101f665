/* Another agent at work on Calls$Cart: it makes total() multiply by 33 instead of 31. See Neighbourly.java. */
#include <jvmti.h>
#include <stdlib.h>
#include <string.h>

static jvmtiEnv *jvmti;

static void JNICALL on_class_file(jvmtiEnv *env, JNIEnv *jni, jclass redefined, jobject loader, const char *name,
                                  jobject domain, jint size, const unsigned char *data, jint *new_size,
                                  unsigned char **new_data)
{
    static const unsigned char long_31[] = {5, 0, 0, 0, 0, 0, 0, 0, 31};
    const unsigned char *constant = memmem(data, (size_t)size, long_31, sizeof(long_31));

    (void)jni, (void)redefined, (void)loader, (void)domain;
    if (!name || strcmp(name, "Calls$Cart") != 0 || !constant || (*env)->Allocate(env, size, new_data))
        return;
    memcpy(*new_data, data, (size_t)size);
    (*new_data)[(size_t)(constant - data) + sizeof(long_31) - 1] = 33;
    *new_size = size;
}

JNIEXPORT void JNICALL Java_Neighbourly_retransform(JNIEnv *jni, jclass own, jclass class);
JNIEXPORT void JNICALL Java_Neighbourly_retransform(JNIEnv *jni, jclass own, jclass class)
{
    (void)jni, (void)own;
    if ((*jvmti)->RetransformClasses(jvmti, 1, &class) != JVMTI_ERROR_NONE)
        abort();
}

JNIEXPORT jint JNICALL Java_Neighbourly_codeSize(JNIEnv *jni, jclass own, jclass class);
JNIEXPORT jint JNICALL Java_Neighbourly_codeSize(JNIEnv *jni, jclass own, jclass class)
{
    jmethodID total = (*jni)->GetStaticMethodID(jni, class, "total", "(J)J");
    unsigned char *code;
    jint size;

    (void)own;
    if ((*jvmti)->GetBytecodes(jvmti, total, &size, &code) != JVMTI_ERROR_NONE)
        abort();
    (*jvmti)->Deallocate(jvmti, code);
    return size;
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved)
{
    const jvmtiCapabilities capabilities = {.can_retransform_classes = 1, .can_get_bytecodes = 1};
    const jvmtiEventCallbacks callbacks = {.ClassFileLoadHook = on_class_file};

    (void)options, (void)reserved;
    return (*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_2) || (*jvmti)->AddCapabilities(jvmti, &capabilities) ||
           (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof(callbacks)) ||
           (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_CLASS_FILE_LOAD_HOOK, NULL);
}
