#include "agent/jvm/java_calls.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "agent/jvm/jvmti.h"

enum {
    FRAME_SIZE = 32,
};

static bool pending(JNIEnv *jni)
{
    return (*jni)->ExceptionCheck(jni);
}

jvalue java_call(JNIEnv *jni, jobject object, const char *method, const char *signature, ...)
{
    const char returns = strchr(signature, ')')[1];
    jvalue result = {.j = 0};
    va_list arguments;

    if (pending(jni) || !object)
        return result;

    jclass class = (*jni)->GetObjectClass(jni, object);
    jmethodID id = (*jni)->GetMethodID(jni, class, method, signature);

    (*jni)->DeleteLocalRef(jni, class);
    if (!id)
        return result;
    va_start(arguments, signature);
    if (returns == 'V')
        (*jni)->CallVoidMethodV(jni, object, id, arguments);
    else if (returns == 'Z')
        result.z = (*jni)->CallBooleanMethodV(jni, object, id, arguments);
    else
        result.l = (*jni)->CallObjectMethodV(jni, object, id, arguments);
    va_end(arguments);
    return pending(jni) ? (jvalue){.j = 0} : result;
}

jobject java_call_class(JNIEnv *jni, const char *class_name, const char *method, const char *signature, ...)
{
    const bool makes = strcmp(method, "<init>") == 0;
    jclass class = pending(jni) ? NULL : (*jni)->FindClass(jni, class_name);
    jobject result = NULL;
    va_list arguments;

    if (!class)
        return NULL;

    jmethodID id = (makes ? (*jni)->GetMethodID : (*jni)->GetStaticMethodID)(jni, class, method, signature);

    va_start(arguments, signature);
    if (id)
        result = (makes ? (*jni)->NewObjectV : (*jni)->CallStaticObjectMethodV)(jni, class, id, arguments);
    va_end(arguments);
    (*jni)->DeleteLocalRef(jni, class);
    return pending(jni) ? NULL : result;
}

jstring java_string(JNIEnv *jni, const char *text)
{
    return pending(jni) ? NULL : (*jni)->NewStringUTF(jni, text);
}

void java_copy(JNIEnv *jni, jstring string, char *out, size_t size)
{
    const char *text = string ? (*jni)->GetStringUTFChars(jni, string, NULL) : NULL;

    (void)snprintf(out, size, "%s", text ? text : "");
    if (text)
        (*jni)->ReleaseStringUTFChars(jni, string, text);
    (*jni)->DeleteLocalRef(jni, string);
}

void java_text(JNIEnv *jni, jobject object, const char *method, char *out, size_t size)
{
    java_copy(jni, java_call(jni, object, method, "()" JAVA_STRING).l, out, size);
}

void java_each(JNIEnv *jni, jobject collection, void (*visit)(JNIEnv *jni, jobject element, void *context),
               void *context)
{
    jobjectArray elements = java_call(jni, collection, "toArray", "()[" JAVA_OBJECT).l;
    const jsize count = elements ? (*jni)->GetArrayLength(jni, elements) : 0;

    for (jsize i = 0; i < count && !pending(jni) && (*jni)->PushLocalFrame(jni, FRAME_SIZE) == JNI_OK; i++) {
        visit(jni, (*jni)->GetObjectArrayElement(jni, elements, i), context);
        (void)(*jni)->PopLocalFrame(jni, NULL);
    }
    (*jni)->DeleteLocalRef(jni, elements);
}

bool java_caught(JNIEnv *jni, char *description, size_t size)
{
    jthrowable thrown = (*jni)->ExceptionOccurred(jni);

    if (!jni_failed(jni))
        return false;
    java_text(jni, thrown, "toString", description, size);
    (void)jni_failed(jni);
    (*jni)->DeleteLocalRef(jni, thrown);
    return true;
}
