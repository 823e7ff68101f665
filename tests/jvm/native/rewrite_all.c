/* An agent that puts a probe in every method of every class, loaded or yet to be, and at exit prints what it did. */
#include <jvmti.h>
#include <stdio.h>
#include <stdlib.h>

#include "agent/sources/probe/java/classfile/hook_class.h"
#include "agent/sources/probe/java/classfile/rewrite.h"

static struct hook_dice dice;
static _Atomic unsigned rewritten, malformed, rejected;

/* JDK 8 does not mark its intrinsics, and this constructor is one that every object needs. */
static bool is_spared(const char *name)
{
    return !name || strcmp(name, "java/lang/Object") == 0 || strcmp(name, HOOK_CLASS) == 0;
}

static void JNICALL on_class_file(jvmtiEnv *jvmti, JNIEnv *jni, jclass redefined, jobject loader, const char *name,
                                  jobject domain, jint size, const unsigned char *data, jint *new_size,
                                  unsigned char **new_data)
{
    const struct rewrite rewrite = {NULL, "", HOOK_CLASS, "enter0"};
    struct class_bytes result;
    enum verdict verdict;

    (void)jni, (void)redefined, (void)loader, (void)domain;
    if (is_spared(name))
        return;
    verdict = class_rewrite((struct class_bytes){data, (size_t)size}, &rewrite, &result);
    malformed += verdict == VERDICT_MALFORMED;
    if (verdict != VERDICT_FINE)
        return;
    if ((*jvmti)->Allocate(jvmti, (jlong)result.size, new_data) != JVMTI_ERROR_NONE)
        abort();
    memcpy(*new_data, result.data, result.size);
    *new_size = (jint)result.size;
    free((void *)result.data);
    rewritten++;
}

static void define_hook(JNIEnv *jni)
{
    static uint8_t bytes[HOOK_CLASS_MOST_SIZE];
    struct writer out = {.start = bytes, .capacity = sizeof(bytes)};
    const bool modular = (*jni)->GetVersion(jni) > JNI_VERSION_1_8;
    jclass hook;

    dice.limits[0] = -1;
    /* Any word of a Thread will do for its id. */
    hook_class_write(
        &(struct hook_plan){modular ? "jdk/internal/misc/Unsafe" : "sun/misc/Unsafe", "currentThread", 16, &dice},
        &out);
    hook = (*jni)->DefineClass(jni, HOOK_CLASS, NULL, (const jbyte *)bytes, (jsize)out.size);
    if (!hook || !(*jni)->GetStaticMethodID(jni, hook, "enter0", "()V")) {
        (*jni)->ExceptionDescribe(jni);
        abort();
    }
}

static void JNICALL on_init(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
    jclass *classes;
    jint count, kept = 0;

    (void)thread;
    define_hook(jni);
    (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_CLASS_FILE_LOAD_HOOK, NULL);
    if ((*jvmti)->GetLoadedClasses(jvmti, &count, &classes) != JVMTI_ERROR_NONE)
        abort();
    for (jint i = 0; i < count; i++) {
        jboolean modifiable = JNI_FALSE;

        (*jvmti)->IsModifiableClass(jvmti, classes[i], &modifiable);
        if (modifiable)
            classes[kept++] = classes[i];
    }
    rejected = (*jvmti)->RetransformClasses(jvmti, kept, classes);
}

static void JNICALL on_death(jvmtiEnv *jvmti, JNIEnv *jni)
{
    unsigned rolled = 0;

    (void)jvmti, (void)jni;
    for (size_t i = 0; i < HOOK_STRIPES; i++)
        rolled += dice.stripes[i][0] != 0;
    printf("rewritten=%u\nmalformed=%u\nrejected=%u\nrolled=%u\n", rewritten, malformed, rejected, rolled);
    fflush(stdout);
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved)
{
    const jvmtiEventCallbacks callbacks = {.VMInit = on_init, .VMDeath = on_death, .ClassFileLoadHook = on_class_file};
    jvmtiEnv *jvmti;

    (void)options, (void)reserved;
    return (*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_2) ||
           (*jvmti)->AddCapabilities(jvmti, &(jvmtiCapabilities){.can_retransform_classes = 1}) ||
           (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof(callbacks)) ||
           (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_VM_INIT, NULL) ||
           (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_VM_DEATH, NULL);
}
