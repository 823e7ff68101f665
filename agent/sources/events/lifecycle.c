/* Classes and threads that come and go. */
#include "agent/jvm/counters.h"
#include "agent/jvm/jvmti.h"
#include "agent/sample/obstacles.h"
#include "agent/sample/sample.h"
#include "agent/sources/events/groups.h"
#include "base/clock.h"

enum {
    CLASS_NAME_SIZE = 512,
};

/* From java.util.Map or Foo/0x1234, as the JVM prints a class, to how it spells one: java/util/Map, Foo+0x1234. */
static struct slice spelt_inside(struct slice name, char out[CLASS_NAME_SIZE])
{
    const size_t length = name.length < CLASS_NAME_SIZE ? name.length : CLASS_NAME_SIZE;

    for (size_t i = 0; i < length; i++) {
        out[i] = name.at[i];
        if (name.at[i] == '.')
            out[i] = '/';
        else if (name.at[i] == '/')
            out[i] = '+';
    }
    return (struct slice){out, length};
}

void class_write_unload(struct slice name, uint64_t time)
{
    char text[CLASS_NAME_SIZE];

    if (event_admit(CONF_EVENTS_CLASS, 0))
        EVENT_WRITE(CONF_EVENTS_CLASS, .type = EVENT_CLASS_UNLOAD, .end = time, .thread = thread_current(),
                    VALUES(SLICE(spelt_inside(name, text))));
}

void class_write_redefinition(const char *name, int count, uint64_t time)
{
    char text[CLASS_NAME_SIZE];

    if (event_admit(CONF_EVENTS_CLASS, 0))
        EVENT_WRITE(CONF_EVENTS_CLASS, .type = EVENT_CLASS_REDEFINITION, .end = time,
                    VALUES(SLICE(spelt_inside(slice_of(name), text)), INTEGER(count)));
}

void class_describe(uint64_t now)
{
    const int64_t *loaded = jvm_counter("java.cls.loadedClasses");

    if (loaded)
        EVENT_WRITE(CONF_EVENTS_CLASS, .type = EVENT_CLASS_STATISTICS, .end = now,
                    VALUES(INTEGER(*loaded + jvm_counter_or("java.cls.sharedLoadedClasses", 0)),
                           INTEGER(jvm_counter_or("java.cls.unloadedClasses", 0) +
                                   jvm_counter_or("java.cls.sharedUnloadedClasses", 0))));
}

static void JNICALL on_class_load(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jclass class)
{
    const uint64_t now = ring_now();
    char *signature;

    (void)jni, (void)thread;
    if (event_admit(CONF_EVENTS_CLASS, 0) &&
        (*jvmti)->GetClassSignature(jvmti, class, &signature, NULL) == JVMTI_ERROR_NONE) {
        struct slice name = slice_of(signature);

        if (slice_take_prefix(&name, "L") && name.length)
            name.length--;
        EVENT_WRITE(CONF_EVENTS_CLASS, .type = EVENT_CLASS_LOAD, .end = now, .thread = thread_current(),
                    .with_stack = true, VALUES(SLICE(name)));
        (*jvmti)->Deallocate(jvmti, (unsigned char *)signature);
    }
    sample_charge(now);
}

/* The table of threads listens in an older environment, so it has the thread's name by now. */
static void write_thread(enum event_type_id type)
{
    const uint64_t now = ring_now();
    struct thread *thread = thread_current();

    if (thread && event_admit(CONF_EVENTS_THREAD, 0))
        EVENT_WRITE(CONF_EVENTS_THREAD, .type = type, .end = now, .thread = thread, VALUES(THREAD(thread)));
    sample_charge(now);
}

static void JNICALL on_thread_start(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
    (void)jvmti, (void)jni, (void)thread;
    write_thread(EVENT_THREAD_START);
}

static void JNICALL on_thread_end(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
    (void)jvmti, (void)jni, (void)thread;
    write_thread(EVENT_THREAD_END);
}

void lifecycle_listen(JNIEnv *jni)
{
    static jvmtiEnv *jvmti;
    const jvmtiEventCallbacks callbacks = {
        .ClassLoad = on_class_load, .ThreadStart = on_thread_start, .ThreadEnd = on_thread_end};
    const bool classes = event_group_is_on(CONF_EVENTS_CLASS);
    const bool threads = event_group_is_on(CONF_EVENTS_THREAD);

    (void)jni;
    if (!jvmti && !classes && !threads)
        return;
    if (!jvmti)
        jvmti = jvmti_open(NULL, &callbacks);
    if (!jvmti || !jvmti_enable(jvmti, JVMTI_EVENT_CLASS_LOAD, classes) ||
        !jvmti_enable(jvmti, JVMTI_EVENT_THREAD_START, threads) ||
        !jvmti_enable(jvmti, JVMTI_EVENT_THREAD_END, threads))
        obstacle_say(OBSTACLE_LIFECYCLE,
                     "no class or thread events: this JVM refuses them; take those groups out of events");
}
