#include "agent/sources/probe/java/classes.h"

#include <ctype.h>
#include <string.h>

#include "agent/jvm/capabilities.h"
#include "agent/jvm/jni_job.h"
#include "agent/jvm/jvmti.h"
#include "agent/jvm/structs.h"
#include "agent/sources/probe/java/classfile/hook_class.h"

enum {
    SPARE_REFERENCES = 32,
};

static jvmtiEnv *jvmti; /* set last */
static jobject unsafe;
static jmethodID get_long;
static uint64_t thread_id_offset;

static struct {
    int32_t klass, intrinsic;
} offsets;

uint64_t classes_thread_id_offset(void)
{
    return thread_id_offset;
}

static bool learn_offsets(void)
{
    const uintptr_t klass_offset = structs_address("java_lang_Class::_klass_offset");

    offsets.klass = klass_offset ? *(const int32_t *)klass_offset : -1;
    offsets.intrinsic = structs_offset("Method::_intrinsic_id");
    return (offsets.klass | offsets.intrinsic) >= 0 && hotspot.klass.methods != HOTSPOT_ABSENT;
}

/* Each lookup gives NULL exactly when it throws. */
static bool find_unsafe(JNIEnv *jni)
{
    const char *type = jvm_has(JVM_MODULES) ? "Ljdk/internal/misc/Unsafe;" : "Lsun/misc/Unsafe;";
    jclass class = (*jni)->FindClass(jni, jvm_unsafe_class());
    jfieldID instance = class ? (*jni)->GetStaticFieldID(jni, class, "theUnsafe", type) : NULL;
    jmethodID offset_of =
        instance ? (*jni)->GetMethodID(jni, class, "objectFieldOffset", "(Ljava/lang/reflect/Field;)J") : NULL;
    jclass thread = offset_of ? (*jni)->FindClass(jni, "java/lang/Thread") : NULL;
    jfieldID id = thread ? (*jni)->GetFieldID(jni, thread, "tid", "J") : NULL;
    jobject field = id ? (*jni)->ToReflectedField(jni, thread, id, JNI_FALSE) : NULL;

    get_long = field ? (*jni)->GetMethodID(jni, class, "getLong", "(Ljava/lang/Object;J)J") : NULL;
    if (jni_failed(jni) || !get_long)
        return false;
    if (!unsafe)
        unsafe = (*jni)->NewGlobalRef(jni, (*jni)->GetStaticObjectField(jni, class, instance));
    if (unsafe)
        thread_id_offset = (uint64_t)(*jni)->CallLongMethod(jni, unsafe, offset_of, field);
    return !jni_failed(jni) && thread_id_offset;
}

bool classes_start(JNIEnv *jni)
{

    if (!jvmti && learn_offsets() && find_unsafe(jni))
        jvmti = jvmti_open(NULL, NULL);
    return jvmti != NULL;
}

/* A hidden class's name ends in ".0x1234", or before JDK 15 in "/1234". */
static bool cut_hidden_number(char *name)
{
    char *end = strrchr(name, '.');

    if (!end) {
        end = strrchr(name, '/');
        if (!end || !isdigit((unsigned char)end[1]) || end[1 + strspn(end + 1, "0123456789abcdefx")])
            return false;
    }
    *end = '\0';
    return true;
}

void classes_visit(JNIEnv *jni, jclass class, class_visitor *visit, void *context)
{
    char *signature;

    if ((*jvmti)->GetClassSignature(jvmti, class, &signature, NULL) != JVMTI_ERROR_NONE)
        return;
    if (signature[0] == 'L') {
        signature[strlen(signature) - 1] = '\0';
        visit(jni, &(struct loaded_class){class, signature + 1, cut_hidden_number(signature + 1)}, context);
    }
    (*jvmti)->Deallocate(jvmti, (unsigned char *)signature);
}

bool class_is_named(const char *name, const char *wanted)
{
    for (; *wanted; wanted++, name++)
        if (*wanted != *name && !(*wanted == '.' && (*name == '/' || *name == '$')))
            return false;
    return !*name;
}

struct choice {
    const char *wanted;
    bool chosen;
};

static void choose(JNIEnv *jni, const struct loaded_class *class, void *context)
{
    struct choice *choice = context;

    (void)jni;
    choice->chosen = class_is_named(class->name, choice->wanted);
}

/* A visit may take long, and must not keep the other classes from being unloaded. Return: how many are left. */
static jint keep_named(JNIEnv *jni, const char *wanted, jclass *classes, jint count)
{
    jint kept = 0;

    for (jint i = 0; i < count; i++) {
        struct choice choice = {wanted, false};

        classes_visit(jni, classes[i], choose, &choice);
        if (choice.chosen)
            classes[kept++] = classes[i];
        else
            (*jni)->DeleteLocalRef(jni, classes[i]);
    }
    return kept;
}

bool classes_each(JNIEnv *jni, const char *wanted, class_visitor *visit, void *context)
{
    jclass *classes;
    jint count;
    bool listed = (*jni)->PushLocalFrame(jni, SPARE_REFERENCES) == JNI_OK;

    if (jni_failed(jni) || !listed)
        return false;
    listed = (*jvmti)->GetLoadedClasses(jvmti, &count, &classes) == JVMTI_ERROR_NONE;
    if (listed) {
        jni_declare_references(jni, count + SPARE_REFERENCES);
        if (wanted)
            count = keep_named(jni, wanted, classes, count);
        for (jint i = 0; i < count && !jni_jobs_exiting(); i++)
            classes_visit(jni, classes[i], visit, context);
        (*jvmti)->Deallocate(jvmti, (unsigned char *)classes);
    }
    (void)(*jni)->PopLocalFrame(jni, NULL);
    return listed;
}

/* Return: VERDICT_FINE, or what holds for all of its methods. */
static enum verdict judge_class(const struct loaded_class *class)
{
    jboolean modifiable = JNI_FALSE;

    if (class->is_hidden)
        return VERDICT_HIDDEN;
    (void)(*jvmti)->IsModifiableClass(jvmti, class->class, &modifiable);
    if (!modifiable || strcmp(class->name, HOOK_CLASS) == 0 || strcmp(class->name, jvm_unsafe_class()) == 0)
        return VERDICT_UNMODIFIABLE;
    return VERDICT_FINE;
}

static enum verdict judge_method(const struct loaded_class *class, const struct method *method, const char *name,
                                 struct symbol descriptor)
{
    const uintptr_t intrinsic = method->address + (uint32_t)offsets.intrinsic;
    jint status = 0;

    if (guard_u32(method->pool + hotspot.pool.length) > VERDICT_MOST_CONSTANTS)
        return VERDICT_POOL_FULL;
    if (strcmp(name, "<clinit>") == 0 && (*jvmti)->GetClassStatus(jvmti, class->class, &status) == JVMTI_ERROR_NONE &&
        status & JVMTI_CLASS_STATUS_INITIALIZED)
        return VERDICT_ALREADY_RUN;
    return verdict_of((struct method_facts){
        .modifiers = method_modifiers(method),
        .code_size = method->code_size,
        .is_intrinsic = jvm_has(JVM_WIDE_INTRINSIC_ID) ? guard_u16(intrinsic) : guard_u8(intrinsic),
        .is_finalizer = strcmp(name, "finalize") == 0 && symbol_starts_with(descriptor, "()V"),
    });
}

/* The reference keeps the class loaded, but another agent may redefine it meanwhile: hence the guards. */
void class_each_method(JNIEnv *jni, const struct loaded_class *class,
                       void (*visit)(const struct loaded_method *method, void *context), void *context)
{
    const enum verdict of_class = judge_class(class);
    const uintptr_t klass =
        (uintptr_t)(*jni)->CallLongMethod(jni, unsafe, get_long, class->class, (jlong)offsets.klass);

    if (jni_failed(jni) || !klass || !guard_ready())
        return;

    for (uint32_t i = 0; i < class_method_count(klass); i++) {
        char name[METHOD_NAME_SIZE];
        struct method_names names;
        struct method method;
        enum verdict verdict;

        if (!method_read(class_method(klass, i), &method) || !method_names(&method, &names) ||
            names.name.length >= sizeof(name) || !guard_copy(name, names.name.text, names.name.length))
            continue;
        name[names.name.length] = '\0';
        verdict = of_class == VERDICT_FINE ? judge_method(class, &method, name, names.descriptor) : of_class;
        visit(&(struct loaded_method){name, names.descriptor, verdict}, context);
    }
}
