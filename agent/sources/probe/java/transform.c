#include "agent/sources/probe/java/transform.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "agent/jvm/capabilities.h"
#include "agent/jvm/jvmti.h"

static jvmtiEnv *jvmti;
static const struct transformer *client;

/* The thread in transform_again(), and its class: another agent's transformer may redefine others on that thread. */
static _Atomic uintptr_t asker;
static jclass asked;

static enum transform_cause cause_of(JNIEnv *jni, jclass redefined)
{
    if (!redefined)
        return TRANSFORM_LOADING;
    return atomic_load(&asker) == (uintptr_t)pthread_self() && (*jni)->IsSameObject(jni, redefined, asked)
               ? TRANSFORM_ASKED
               : TRANSFORM_FOREIGN;
}

static void JNICALL on_class_file(jvmtiEnv *env, JNIEnv *jni, jclass redefined, jobject loader, const char *name,
                                  jobject domain, jint size, const unsigned char *data, jint *new_size,
                                  unsigned char **new_data)
{
    struct transform_subject subject = {name, loader, cause_of(jni, redefined), {data, (size_t)size}};
    char own_name[METHOD_NAME_SIZE];
    struct class_bytes result;

    (void)domain;
    /* A loader need not say which class it defines. */
    if (!name && class_file_name(subject.bytes, own_name, sizeof(own_name)))
        subject.name = own_name;
    if (!subject.name)
        return;
    result = client->transform(jni, &subject);
    if (result.data && (*env)->Allocate(env, (jlong)result.size, new_data) == JVMTI_ERROR_NONE) {
        memcpy(*new_data, result.data, result.size);
        *new_size = (jint)result.size;
    }
    free((void *)result.data);
}

static void JNICALL on_prepared(jvmtiEnv *env, JNIEnv *jni, jthread thread, jclass class)
{
    (void)env, (void)thread;
    classes_visit(jni, class, client->prepared, NULL);
}

static bool enable(bool on)
{
    return jvmti_enable(jvmti, JVMTI_EVENT_CLASS_FILE_LOAD_HOOK, on) &&
           (jvm_has(JVM_HOOKS_SHARED_CLASS) || jvmti_enable(jvmti, JVMTI_EVENT_CLASS_PREPARE, on));
}

bool transform_start(const struct transformer *transformer)
{
    const jvmtiCapabilities capabilities = {.can_retransform_classes = 1};
    const jvmtiEventCallbacks callbacks = {.ClassFileLoadHook = on_class_file, .ClassPrepare = on_prepared};

    if (!jvmti) {
        client = transformer;
        jvmti = jvmti_open(&capabilities, &callbacks);
    }
    return jvmti && enable(true);
}

void transform_stop(void)
{
    if (jvmti)
        (void)enable(false);
}

bool transform_again(jclass class)
{
    jvmtiError error;

    asked = class;
    atomic_store(&asker, (uintptr_t)pthread_self());
    error = (*jvmti)->RetransformClasses(jvmti, 1, &class);
    atomic_store(&asker, 0);
    return error == JVMTI_ERROR_NONE;
}
