#include "agent/jvm/stubs.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

#include "agent/jvm/capabilities.h"
#include "agent/jvm/code.h"
#include "agent/jvm/jvmti.h"
#include "agent/jvm/method.h"

enum {
    MAX_STUBS = 512,
};

static jvmtiEnv *jvmti;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct stub stubs[MAX_STUBS];
static _Atomic size_t count;

const struct stub *stubs_find(uintptr_t pc)
{
    /* (J) Acquire, pairs with (K) in on_generated(). */
    const size_t known = atomic_load_explicit(&count, memory_order_acquire);

    for (size_t i = 0; i < known; i++)
        if (pc >= stubs[i].start && pc < stubs[i].end)
            return &stubs[i];
    return NULL;
}

/* Routines in these blobs are never freed, so their names cannot go stale. */
static bool is_within_routines(uintptr_t start, uintptr_t end)
{
    struct blob blob;

    return code_find(start, &blob) && symbol_starts_with((struct symbol){blob.name, UINT32_MAX}, "StubRoutines") &&
           end - start < (blob.end - blob.code) / 2;
}

static void JNICALL on_generated(jvmtiEnv *env, const char *name, const void *address, jint length)
{
    const uintptr_t start = (uintptr_t)address;
    const uintptr_t end = start + (uintptr_t)length;

    (void)env;
    if (!is_within_routines(start, end))
        return;
    pthread_mutex_lock(&lock);

    size_t known = atomic_load_explicit(&count, memory_order_relaxed);

    if (known < MAX_STUBS && !stubs_find(start)) {
        stubs[known] = (struct stub){.start = start, .end = end};
        (void)snprintf(stubs[known].name, sizeof(stubs[known].name), "%s", name);
        /* (K) Release, pairs with (J): the entry is whole before the count shows it. */
        atomic_store_explicit(&count, known + 1, memory_order_release);
    }
    pthread_mutex_unlock(&lock);
}

void stubs_listen(void)
{
    const jvmtiEventCallbacks callbacks = {.DynamicCodeGenerated = on_generated};

    jvmti = jvmti_open(NULL, &callbacks);
    if (jvmti)
        (void)jvmti_enable(jvmti, JVMTI_EVENT_DYNAMIC_CODE_GENERATED, true);
}

void stubs_learn(void)
{
    /* Older JVMs may abort if the event is turned on just as a thread makes a stub. Their blobs' names must do. */
    if (!jvmti && jvm_has(JVM_LATE_STUB_EVENTS))
        stubs_listen();
    if (jvmti)
        (void)(*jvmti)->GenerateEvents(jvmti, JVMTI_EVENT_DYNAMIC_CODE_GENERATED);
}
