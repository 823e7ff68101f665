#include <jni.h>
#include <time.h>

JNIEXPORT void JNICALL Java_Waiters_nanosleep(JNIEnv *jni, jclass class);

JNIEXPORT void JNICALL Java_Waiters_nanosleep(JNIEnv *jni, jclass class)
{
    const struct timespec long_time = {.tv_sec = 1000};

    (void)jni;
    (void)class;
    nanosleep(&long_time, NULL);
}
