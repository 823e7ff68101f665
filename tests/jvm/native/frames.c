/* The native side of NativeFrames. Built without frame pointers or tail calls. */
#include <jni.h>
#include <pthread.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "lib/symbols/processor.h"
#include "tests/jvm/native/burn.h"

APART static void hidden_middle(jlong nanos)
{
    burn(nanos);
}

JNIEXPORT void JNICALL Java_NativeFrames_spin(JNIEnv *env, jclass class, jlong nanos)
{
    (void)env, (void)class;
    hidden_middle(nanos);
}

APART static void call_back(JNIEnv *env, jclass class, jint depth, jlong nanos)
{
    jmethodID method = (*env)->GetStaticMethodID(env, class, "calledBack", "(IJ)V");

    if (method)
        (*env)->CallStaticVoidMethod(env, class, method, depth, nanos);
}

JNIEXPORT void JNICALL Java_NativeFrames_descend(JNIEnv *env, jclass class, jint depth, jlong nanos)
{
    call_back(env, class, depth, nanos);
}

JNIEXPORT void JNICALL Java_NativeFrames_readClock(JNIEnv *env, jclass class, jlong nanos)
{
    struct timespec now;

    (void)env, (void)class;
    for (const jlong end = thread_nanos() + nanos; thread_nanos() < end;)
        for (int i = 0; i < 10000; i++)
            clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
}

/* Exported, so that even this library calls it through the PLT. */
JNIEXPORT void trifle(void);

void trifle(void)
{
}

struct detour {
    const void *volatile *slot;
    const void *target;
    clockid_t clock;
    int64_t end;
};

static void *end_detour(void *context)
{
    const struct detour *detour = context;

    while (nanos_on(detour->clock) < detour->end)
        usleep(2000);
    *detour->slot = detour->target;
    return NULL;
}

/* A stub is one instruction, which samples seldom hit. So for a while its slot leads back to the stub. */
JNIEXPORT void JNICALL Java_NativeFrames_callThroughPlt(JNIEnv *env, jclass class, jlong nanos)
{
    struct detour detour = {.end = thread_nanos() + nanos};
    const uint8_t *stub;
    pthread_t thread;

    (void)env, (void)class;
#if defined(__x86_64__)
    __asm__("lea trifle@PLT(%%rip), %0" : "=r"(stub));
#else
    /* Only a branch can name a stub here: its low 26 bits count instructions. */
    __asm__("adr %0, 1f; b 2f; 1: bl trifle; 2:" : "=r"(stub));
    stub += (int32_t)(*(const uint32_t *)stub << 6) >> 4;
#endif
    detour.slot = (const void **)processor_plt_slot(stub, 16, (uintptr_t)stub);
    if (!detour.slot)
        abort();
    detour.target = *detour.slot;
    *detour.slot = stub;
    if (pthread_getcpuclockid(pthread_self(), &detour.clock) != 0 || pthread_create(&thread, NULL, end_detour, &detour))
        abort();
    trifle();
    pthread_join(thread, NULL);
}
