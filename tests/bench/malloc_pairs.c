/* For Allocator.java. */
#include <jni.h>
#include <stdlib.h>

JNIEXPORT void Java_Allocator_pairs(JNIEnv *jni, jclass class, jint count);

JNIEXPORT void Java_Allocator_pairs(JNIEnv *jni, jclass class, jint count)
{
    (void)jni;
    (void)class;
    for (jint i = 0; i < count; i++) {
        void *volatile block = malloc(16 + (size_t)i % 8 * 16);

        free(block);
    }
}
