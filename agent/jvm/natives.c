/*
 * The JVM warns on the program's stdout unless RegisterNatives() is called from a native method whose own caller
 * belongs to the same loader as the class. So we define a class there, with one native method that calls itself.
 */
#include "agent/jvm/natives.h"

#include "agent/jvm/boot_class.h"
#include "agent/jvm/jvmti.h"
#include "agent/jvm/method.h"
#include "agent/jvm/reflection.h"
#include "agent/jvm/structs.h"
#include <dlfcn.h>
#include <stdatomic.h>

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

static JNINativeMethod replacement;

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
    return (*jni)->RegisterNatives(jni, class, &replacement, 1) == JNI_OK;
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

bool natives_bind(JNIEnv *jni, jclass class, enum patch patch, void *function)
{
    static jclass own;

    if (!own)
        own = define(jni);
    replacement = (JNINativeMethod){(char *)patches[patch].name, (char *)patches[patch].detail, function};
    return own && call_run(jni, own, class, JNI_FALSE);
}

/* A jmethodID would not do: from JDK 26 on it is a mere number. Return: 0 if the class has no such native method. */
static uintptr_t find_native(JNIEnv *jni, jclass class, const struct patch_entry *wanted)
{
    struct reflection with;
    uintptr_t klass;

    if (!reflection_open(&with, jni))
        return 0;

    const bool known = reflection_klass(&with, class, &klass);

    reflection_close(&with);
    for (uint32_t i = 0; known && i < class_method_count(klass); i++) {
        struct method_names names;
        struct method method;

        if (method_read(class_method(klass, i), &method) && method_modifiers(&method) & ACCESS_NATIVE &&
            method_names(&method, &names) && symbol_is(names.name, wanted->name) &&
            symbol_is(names.descriptor, wanted->detail))
            return method.address;
    }
    return 0;
}

/* Where the JVM keeps the method's function, which is right behind the Method. Return: NULL if anything looks odd. */
static _Atomic(void *) *function_slot(uintptr_t method)
{
    const int32_t size = structs_size("Method");
    Dl_info library;

    if (!method || size <= 0 || !dladdr((void *)guard_word(method + (uint32_t)size), &library))
        return NULL;
    return (_Atomic(void *) *)(method + (uint32_t)size);
}

bool natives_wrap(JNIEnv *jni, jclass class, enum patch patch, void *function, _Atomic(void *) *original)
{
    const int32_t code_offset = structs_offset("Method::_code");
    const uintptr_t method = guard_ready() ? find_native(jni, class, &patches[patch]) : 0;
    _Atomic(void *) *slot = function_slot(method);

    if (!slot || code_offset < 0)
        return false;
    atomic_store(original, atomic_load(slot));
    /* Compiled code has the old function built in, and only the JVM can discard it. */
    if (guard_word(method + (uint32_t)code_offset))
        return natives_bind(jni, class, patch, function);
    atomic_store(slot, function);
    return true;
}
