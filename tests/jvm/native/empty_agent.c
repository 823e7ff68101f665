/*
 * The least that a JVMTI agent can be: it takes an environment. With the option "starts" it also counts
 * VirtualThreadStart events, as a debugger would get them, and prints their number at exit.
 */
#include <jvmti.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

/* By number, since the headers may be older than virtual threads. */
enum {
    CAN_SUPPORT_VIRTUAL_THREADS = 44,
    VIRTUAL_THREAD_START = 87,
};

static atomic_long starts;

static void JNICALL on_start(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
    (void)jvmti, (void)jni, (void)thread;
    starts++;
}

static __attribute__((destructor)) void report(void)
{
    if (starts)
        printf("starts %ld\n", starts);
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved)
{
    void *callbacks[VIRTUAL_THREAD_START - JVMTI_MIN_EVENT_TYPE_VAL + 1] = {
        [VIRTUAL_THREAD_START - JVMTI_MIN_EVENT_TYPE_VAL] = (void *)on_start};
    jvmtiCapabilities capabilities = {0};
    jvmtiEnv *jvmti;

    (void)reserved;
    if ((*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_2) != JNI_OK)
        return JNI_ERR;
    if (!options || strcmp(options, "starts") != 0)
        return JNI_OK;
    ((unsigned char *)&capabilities)[CAN_SUPPORT_VIRTUAL_THREADS / 8] = 1 << CAN_SUPPORT_VIRTUAL_THREADS % 8;
    if ((*jvmti)->AddCapabilities(jvmti, &capabilities) ||
        (*jvmti)->SetEventCallbacks(jvmti, (jvmtiEventCallbacks *)callbacks, sizeof(callbacks)) ||
        (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, (jvmtiEvent)VIRTUAL_THREAD_START, NULL))
        return JNI_ERR;
    return JNI_OK;
}

JNIEXPORT jint JNICALL Agent_OnAttach(JavaVM *vm, char *options, void *reserved)
{
    return Agent_OnLoad(vm, options, reserved);
}
