/*
 * The JVM warns on the program's stdout unless RegisterNatives() is called from a native method whose own caller
 * belongs to the same loader as the class. So we define a class there, with one native method that calls itself.
 */
#include "agent/sources/lock/rebind.h"

#include "agent/jvm/boot_class.h"
#include "agent/jvm/jvmti.h"

#define SIGNATURE "(Ljava/lang/Class;Z)Z"

/* final class ringprof.Rebind { private static native boolean run(Class<?> c, boolean nested); } */
static const char class_file[] = "\312\376\272\276\0\0\0\64"    /* Java 8 */
                                 "\0\7"                         /* six constants */
                                 "\1\0\17ringprof/Rebind\7\0\1" /* 1 and 2 */
                                 "\1\0\20java/lang/Object\7\0\3"
                                 "\1\0\3run"
                                 "\1\0\25" SIGNATURE "\0\60\0\2\0\4\0\0\0\0" /* no interfaces or fields */
                                 "\0\1\1\12\0\5\0\6\0\0"                     /* the method */
                                 "\0\0";

static const JNINativeMethod *replacement;

static jboolean call_run(JNIEnv *jni, jclass own, jclass class, jboolean nested)
{
    jmethodID run = (*jni)->GetStaticMethodID(jni, own, "run", SIGNATURE);
    const jboolean done = run && (*jni)->CallStaticBooleanMethod(jni, own, run, class, nested);

    return !jni_failed(jni) && done;
}

static jboolean JNICALL run(JNIEnv *jni, jclass own, jclass class, jboolean nested)
{
    if (!nested)
        return call_run(jni, own, class, JNI_TRUE);
    return (*jni)->RegisterNatives(jni, class, replacement, 1) == JNI_OK;
}

static jclass define(JNIEnv *jni)
{
    const JNINativeMethod own_method = {(char *)"run", (char *)SIGNATURE, (void *)run};
    jclass own = boot_class_define(jni, "ringprof/Rebind", (const jbyte *)class_file, sizeof(class_file) - 1);

    if (jni_failed(jni))
        return NULL;
    (void)(*jni)->RegisterNatives(jni, own, &own_method, 1);
    return jni_failed(jni) ? NULL : (*jni)->NewGlobalRef(jni, own);
}

bool rebind(JNIEnv *jni, jclass class, const JNINativeMethod *method)
{
    static jclass own;

    if (!own)
        own = define(jni);
    replacement = method;
    return own && call_run(jni, own, class, JNI_FALSE);
}
