#include "agent/jvm/threads/java.h"

#include "agent/base/guard/guard.h"
#include "agent/base/own_code.h"
#include "agent/jvm/jvmti.h"
#include "agent/jvm/layout.h"
#include "agent/jvm/patches.h"
#include "agent/jvm/structs.h"
#include "agent/jvm/threads/thread.h"
#include "agent/jvm/threads/virtual_start.h"

typedef void JNICALL set_name_function(JNIEnv *, jobject, jstring);

static jvmtiEnv *thread_events;
static jfieldID native_field;
static jfieldID id_field;
static _Atomic bool started;
static void *real_set_name;

uintptr_t java_thread_of(JNIEnv *jni, jobject thread)
{
    return (uintptr_t)(*jni)->GetLongField(jni, thread, native_field);
}

uint64_t java_thread_id(JNIEnv *jni, jobject thread)
{
    return (uint64_t)(*jni)->GetLongField(jni, thread, id_field);
}

static pid_t tid_of(uintptr_t java_thread)
{
    return (pid_t)guard_u32(guard_word(java_thread + hotspot.thread.os_thread) + hotspot.thread.os_id);
}

/* `own` is the caller's slot if it is that thread; otherwise the slot is looked up. */
static void describe(JNIEnv *jni, jthread thread, struct thread *own)
{
    const uintptr_t java_thread = java_thread_of(jni, thread);
    const uint64_t id = java_thread_id(jni, thread);
    struct thread *slot = own;
    jvmtiThreadInfo info;

    if (!java_thread || (*thread_events)->GetThreadInfo(thread_events, thread, &info) != JVMTI_ERROR_NONE)
        return;

    const pid_t tid = own ? own->tid : tid_of(java_thread);

    threads_lock();
    if (!slot && tid)
        slot = thread_find(tid);
    if (!slot && tid)
        slot = thread_add_found(tid);
    if (slot) {
        thread_set_java_name(slot, id, info.name ? info.name : "");
        thread_set_java(slot, java_thread);
    }
    threads_unlock();
    (*thread_events)->Deallocate(thread_events, (unsigned char *)info.name);
    (*jni)->DeleteLocalRef(jni, info.thread_group);
    (*jni)->DeleteLocalRef(jni, info.context_class_loader);
}

static void JNICALL on_start(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
    struct thread *slot = thread_enter(false);

    (void)jvmti;
    if (slot)
        describe(jni, thread, slot);
}

static void JNICALL on_end(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
    struct thread *slot = thread_enter(false);

    (void)jvmti, (void)jni, (void)thread;
    if (slot)
        thread_set_java(slot, 0);
}

static RELAY void JNICALL set_name(JNIEnv *jni, jobject thread, jstring name)
{
    ((set_name_function *)real_set_name)(jni, thread, name);
    if (!atomic_load(&started) || !name || (*jni)->ExceptionCheck(jni))
        return;

    const uintptr_t java_thread = java_thread_of(jni, thread);
    const char *text = java_thread ? (*jni)->GetStringUTFChars(jni, name, NULL) : NULL;
    struct thread *slot = thread_current();

    if (!text) {
        (void)jni_failed(jni);
        return;
    }
    threads_lock();
    if (!slot || atomic_load(&slot->java_thread) != java_thread)
        slot = thread_find(tid_of(java_thread));
    if (slot && atomic_load(&slot->java_thread) == java_thread)
        thread_set_java_name(slot, slot->java_id, text);
    threads_unlock();
    (*jni)->ReleaseStringUTFChars(jni, name, text);
}

static void JNICALL on_bind(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jmethodID method, void *address,
                            void **replacement)
{
    (void)jni, (void)thread, (void)method, (void)jvmti;
    if (address == real_set_name)
        *replacement = (void *)set_name;
    virtual_start_on_bind(address, replacement);
}

void java_threads_wrap_natives(void)
{
    const jvmtiCapabilities capabilities = {.can_generate_native_method_bind_events = 1};
    const jvmtiEventCallbacks callbacks = {.NativeMethodBind = on_bind};
    jvmtiEnv *jvmti = jvmti_open(&capabilities, &callbacks);

    real_set_name = structs_symbol(patches[PATCH_SET_NAME].detail);
    if (jvmti && jvmti_enable(jvmti, JVMTI_EVENT_NATIVE_METHOD_BIND, true))
        virtual_start_prepare(jvmti);
}

static void describe_running(JNIEnv *jni)
{
    jthread *threads;
    jint count;

    if ((*thread_events)->GetAllThreads(thread_events, &count, &threads) != JVMTI_ERROR_NONE)
        return;
    jni_declare_references(jni, count + 4);
    for (jint i = 0; i < count; i++) {
        describe(jni, threads[i], NULL);
        (*jni)->DeleteLocalRef(jni, threads[i]);
    }
    (*thread_events)->Deallocate(thread_events, (unsigned char *)threads);
}

const char *java_threads_start(JNIEnv *jni)
{
    const jvmtiEventCallbacks callbacks = {.ThreadStart = on_start, .ThreadEnd = on_end};
    jclass class = (*jni)->FindClass(jni, "java/lang/Thread");

    if (jni_failed(jni))
        return "java.lang.Thread";
    native_field = (*jni)->GetFieldID(jni, class, "eetop", "J");
    if (jni_failed(jni))
        return "Thread.eetop";
    id_field = (*jni)->GetFieldID(jni, class, "tid", "J");
    if (jni_failed(jni))
        return "Thread.tid";
    thread_events = jvmti_open(NULL, &callbacks);
    if (!thread_events || !jvmti_enable(thread_events, JVMTI_EVENT_THREAD_END, true) ||
        !jvmti_enable(thread_events, JVMTI_EVENT_THREAD_START, true))
        return "JVMTI's thread events";
    atomic_store(&started, true);
    describe_running(jni);
    return NULL;
}
