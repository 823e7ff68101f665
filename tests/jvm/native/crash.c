#include <jni.h>
#include <stdint.h>

JNIEXPORT void JNICALL Java_Crash_writeTo(JNIEnv *env, jclass class, jlong address)
{
    (void)env;
    (void)class;
    *(volatile int *)(intptr_t)address = 1;
}
