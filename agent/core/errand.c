#include "agent/core/errand.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

#include "agent/hotspot/jvmti.h"
#include "ring/clock.h"
#include "ring/control.h"

#define RETRY_NS (5 * NS_PER_S)

/* Guards all below. Never held across a call into the JVM. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct errand *first;
static JavaVM *java_vm;
static JNIEnv *lent;
static pthread_t lender;
static sigset_t java_mask;
static uint64_t retry_at;
static _Atomic uint32_t running; /* futex: whether there is a thread */
static _Atomic bool exiting;

static void perform(struct errand *errand, JNIEnv *jni)
{
    const bool framed = (*jni)->PushLocalFrame(jni, 32) == JNI_OK;

    (void)jni_failed(jni);
    errand->run(jni);
    (void)jni_failed(jni);
    if (framed)
        (void)(*jni)->PopLocalFrame(jni, NULL);
}

static struct errand *take(void)
{
    struct errand *errand;

    pthread_mutex_lock(&lock);
    errand = exiting ? NULL : first;
    if (errand) {
        first = errand->next;
        errand->waiting = false;
    }
    pthread_mutex_unlock(&lock);
    return errand;
}

static void *serve(void *unused)
{
    JavaVMAttachArgs arguments = {.version = JNI_VERSION_1_6, .name = (char *)ERRAND_THREAD_NAME};
    bool attached;
    JNIEnv *jni;

    (void)unused;
    /* A thread that an errand starts inherits this, and must be like any other of the JVM's. */
    pthread_sigmask(SIG_SETMASK, &java_mask, NULL);
    attached = !exiting && (*java_vm)->AttachCurrentThreadAsDaemon(java_vm, (void **)&jni, &arguments) == JNI_OK;
    if (attached) {
        for (struct errand *errand; (errand = take());)
            perform(errand, jni);
        (void)(*java_vm)->DetachCurrentThread(java_vm);
    }
    pthread_mutex_lock(&lock);
    retry_at = attached ? 0 : ring_now() + RETRY_NS;
    running = 0;
    pthread_mutex_unlock(&lock);
    ring_wake(&running);
    return NULL;
}

/* With the lock held. */
static void start_if_needed(void)
{
    pthread_t thread;

    if (!first || running || lent || exiting || !java_vm || ring_now() < retry_at)
        return;
    running = pthread_create(&thread, NULL, serve, NULL) == 0;
    if (running)
        (void)pthread_detach(thread);
    else
        retry_at = ring_now() + RETRY_NS;
}

void errand_post(struct errand *errand)
{
    struct errand **end = &first;

    pthread_mutex_lock(&lock);
    if (!errand->waiting) {
        while (*end)
            end = &(*end)->next;
        *end = errand;
        errand->next = NULL;
        errand->waiting = true;
    }
    start_if_needed();
    pthread_mutex_unlock(&lock);
}

void errand_run(struct errand *errand)
{
    JNIEnv *jni;

    pthread_mutex_lock(&lock);
    jni = lent && !running && pthread_equal(lender, pthread_self()) ? lent : NULL;
    pthread_mutex_unlock(&lock);
    if (jni)
        perform(errand, jni);
    else
        errand_post(errand);
}

bool errands_exiting(void)
{
    return exiting;
}

bool errands_are_done(void)
{
    bool done;

    pthread_mutex_lock(&lock);
    done = !first && !running && !lent;
    pthread_mutex_unlock(&lock);
    return done;
}

void errands_lend(JNIEnv *jni)
{
    JavaVM *vm = NULL;

    (void)(*jni)->GetJavaVM(jni, &vm);
    pthread_mutex_lock(&lock);
    if (!java_vm) {
        java_vm = vm;
        pthread_sigmask(SIG_SETMASK, NULL, &java_mask);
    }
    lent = jni;
    lender = pthread_self();
    pthread_mutex_unlock(&lock);
}

void errands_reclaim(void)
{
    pthread_mutex_lock(&lock);
    lent = NULL;
    start_if_needed();
    pthread_mutex_unlock(&lock);
}

void errands_tend(void)
{
    pthread_mutex_lock(&lock);
    start_if_needed();
    pthread_mutex_unlock(&lock);
}

void errands_stop(uint64_t deadline)
{
    pthread_mutex_lock(&lock);
    exiting = true;
    pthread_mutex_unlock(&lock);
    /* Attaching to a JVM that is being torn down is not safe. A daemon that is already in it is like any other. */
    while (running && ring_now() < deadline)
        ring_wait(&running, 1, deadline);
}
