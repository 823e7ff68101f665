#include "agent/jvm/boot_class.h"

#include "agent/jvm/structs.h"

typedef jclass define_function(JNIEnv *jni, const char *name, jobject loader, const jbyte *bytes, jsize size,
                               jobject domain, const char *origin);

/* HotSpot takes a boot class with no origin for one of the JDK's, archives it, and later fails to find it there. */
jclass boot_class_define(JNIEnv *jni, const char *name, const jbyte *bytes, jsize size)
{
    define_function *define = (define_function *)structs_symbol("JVM_DefineClassWithSource");

    if (!define)
        return (*jni)->DefineClass(jni, name, NULL, bytes, size);
    return define(jni, name, NULL, bytes, size, NULL, "ringprof");
}
