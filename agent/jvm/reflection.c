#include "agent/jvm/reflection.h"

#include "agent/base/guard/guard.h"
#include "agent/jvm/capabilities.h"
#include "agent/jvm/jvmti.h"
#include "agent/jvm/structs.h"

enum {
    LOCAL_REFERENCES = 32,
};

static bool find_unsafe(struct reflection *with, JNIEnv *jni)
{
    const bool internal = jvm_has(JVM_MODULES);
    jclass class = (*jni)->FindClass(jni, jvm_unsafe_class());
    jfieldID instance;

    with->jni = jni;
    with->find_class = (jclass(*)(JNIEnv *, const char *))structs_symbol("JVM_FindClassFromBootLoader");
    with->klass_offset = structs_address("java_lang_Class::_klass_offset");
    if (jni_failed(jni))
        return false;
    instance = (*jni)->GetStaticFieldID(jni, class, "theUnsafe",
                                        internal ? "Ljdk/internal/misc/Unsafe;" : "Lsun/misc/Unsafe;");
    if (jni_failed(jni))
        return false;
    with->unsafe = (*jni)->GetStaticObjectField(jni, class, instance);
    with->declared_field = internal ? NULL
                                    : (*jni)->GetMethodID(jni, (*jni)->GetObjectClass(jni, class), "getDeclaredField",
                                                          "(Ljava/lang/String;)Ljava/lang/reflect/Field;");
    if (jni_failed(jni))
        return false;
    with->field_offset =
        (*jni)->GetMethodID(jni, class, "objectFieldOffset",
                            internal ? "(Ljava/lang/Class;Ljava/lang/String;)J" : "(Ljava/lang/reflect/Field;)J");
    if (jni_failed(jni))
        return false;
    with->get_long = (*jni)->GetMethodID(jni, class, "getLong", "(Ljava/lang/Object;J)J");
    return !jni_failed(jni) && with->unsafe && with->find_class && with->klass_offset;
}

bool reflection_open(struct reflection *with, JNIEnv *jni)
{
    if ((*jni)->PushLocalFrame(jni, LOCAL_REFERENCES) != JNI_OK) {
        (void)jni_failed(jni);
        return false;
    }
    if (find_unsafe(with, jni))
        return true;
    reflection_close(with);
    return false;
}

void reflection_close(const struct reflection *with)
{
    (void)(*with->jni)->PopLocalFrame(with->jni, NULL);
}

jclass reflection_class(const struct reflection *with, const char *name)
{
    jclass class = with->find_class(with->jni, name);

    return jni_failed(with->jni) ? NULL : class;
}

bool reflection_field(const struct reflection *with, jclass class, const char *name, uint32_t *offset)
{
    JNIEnv *jni = with->jni;
    jstring text = (*jni)->NewStringUTF(jni, name);
    jlong found;

    if (jni_failed(jni) || !class)
        return false;

    jobject field = with->declared_field ? (*jni)->CallObjectMethod(jni, class, with->declared_field, text) : NULL;

    if (jni_failed(jni))
        return false;
    found = field ? (*jni)->CallLongMethod(jni, with->unsafe, with->field_offset, field)
                  : (*jni)->CallLongMethod(jni, with->unsafe, with->field_offset, class, text);
    if (jni_failed(jni))
        return false;
    *offset = (uint32_t)found;
    return true;
}

bool reflection_klass(const struct reflection *with, jclass class, uintptr_t *klass)
{
    JNIEnv *jni = with->jni;

    if (!class)
        return false;
    *klass = (uintptr_t)(*jni)->CallLongMethod(jni, with->unsafe, with->get_long, class,
                                               (jlong)guard_i32(with->klass_offset));
    return !jni_failed(jni) && *klass;
}

bool reflection_static_field(const struct reflection *with, jclass class, const char *name, uint32_t *offset)
{
    JNIEnv *jni = with->jni;
    jmethodID declared_field = class ? (*jni)->GetMethodID(jni, (*jni)->GetObjectClass(jni, class), "getDeclaredField",
                                                           "(Ljava/lang/String;)Ljava/lang/reflect/Field;")
                                     : NULL;

    if (jni_failed(jni) || !class)
        return false;

    jmethodID field_offset = (*jni)->GetMethodID(jni, (*jni)->GetObjectClass(jni, with->unsafe), "staticFieldOffset",
                                                 "(Ljava/lang/reflect/Field;)J");
    jstring text = jni_failed(jni) ? NULL : (*jni)->NewStringUTF(jni, name);
    jobject field = jni_failed(jni) || !text ? NULL : (*jni)->CallObjectMethod(jni, class, declared_field, text);

    if (jni_failed(jni) || !field)
        return false;
    *offset = (uint32_t)(*jni)->CallLongMethod(jni, with->unsafe, field_offset, field);
    return !jni_failed(jni);
}

bool class_is_initialised(uintptr_t klass)
{
    static int32_t state;
    static int64_t initialised;

    if (!state) {
        state = structs_offset("InstanceKlass::_init_state");
        initialised = structs_constant("InstanceKlass::fully_initialized", -1);
    }
    return state > 0 && guard_u8(klass + (uintptr_t)state) == initialised;
}
