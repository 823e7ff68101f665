#include "agent/jvm/jni_job.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

#include "agent/jvm/jvmti.h"
#include "base/clock.h"
#include "base/thread.h"
#include "ring/control.h"

#define RETRY_NS (5 * NS_PER_S)

/* Guards all below. Never held across a call into the JVM. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct jni_job *first;
static JNIEnv *lent;
static pthread_t lender;
static sigset_t java_mask; /* of the first lender */
static bool has_mask;
static uint64_t retry_at;
static _Atomic uint32_t running; /* futex: whether there is a thread */
static _Atomic bool exiting;

static void perform(struct jni_job *job, JNIEnv *jni)
{
    const bool framed = (*jni)->PushLocalFrame(jni, 32) == JNI_OK;

    (void)jni_failed(jni);
    job->run(jni);
    (void)jni_failed(jni);
    if (framed)
        (void)(*jni)->PopLocalFrame(jni, NULL);
}

static struct jni_job *take(void)
{
    struct jni_job *job;

    pthread_mutex_lock(&lock);
    job = exiting ? NULL : first;
    if (job) {
        first = job->next;
        job->waiting = false;
    }
    pthread_mutex_unlock(&lock);
    return job;
}

static void *serve(void *unused)
{
    JNIEnv *jni;

    (void)unused;
    /* A thread that a JNI job starts inherits this, and must be like any other of the JVM's. */
    pthread_sigmask(SIG_SETMASK, &java_mask, NULL);
    jni = exiting ? NULL : jni_attach(JNI_JOB_THREAD_NAME);
    if (jni) {
        for (struct jni_job *job; (job = take());)
            perform(job, jni);
        (void)(*java_vm)->DetachCurrentThread(java_vm);
    }
    pthread_mutex_lock(&lock);
    retry_at = jni ? 0 : ring_now() + RETRY_NS;
    running = 0;
    pthread_mutex_unlock(&lock);
    ring_wake(&running);
    return NULL;
}

/* With the lock held. */
static void start_if_needed(void)
{
    if (!first || running || lent || exiting || !has_mask || ring_now() < retry_at)
        return;
    running = thread_start((struct thread_plan){.run = serve}, NULL) == 0;
    if (!running)
        retry_at = ring_now() + RETRY_NS;
}

void jni_job_post(struct jni_job *job)
{
    struct jni_job **end = &first;

    pthread_mutex_lock(&lock);
    if (!job->waiting) {
        while (*end)
            end = &(*end)->next;
        *end = job;
        job->next = NULL;
        job->waiting = true;
    }
    start_if_needed();
    pthread_mutex_unlock(&lock);
}

void jni_job_run(struct jni_job *job)
{
    JNIEnv *jni;

    pthread_mutex_lock(&lock);
    jni = lent && !running && pthread_equal(lender, pthread_self()) ? lent : NULL;
    pthread_mutex_unlock(&lock);
    if (jni)
        perform(job, jni);
    else
        jni_job_post(job);
}

bool jni_jobs_exiting(void)
{
    return exiting;
}

bool jni_jobs_are_done(void)
{
    bool done;

    pthread_mutex_lock(&lock);
    done = !first && !running && !lent;
    pthread_mutex_unlock(&lock);
    return done;
}

void jni_jobs_lend(JNIEnv *jni)
{

    pthread_mutex_lock(&lock);
    if (!has_mask)
        has_mask = pthread_sigmask(SIG_SETMASK, NULL, &java_mask) == 0;
    lent = jni;
    lender = pthread_self();
    pthread_mutex_unlock(&lock);
}

void jni_jobs_reclaim(void)
{
    pthread_mutex_lock(&lock);
    lent = NULL;
    start_if_needed();
    pthread_mutex_unlock(&lock);
}

void jni_jobs_tend(void)
{
    pthread_mutex_lock(&lock);
    start_if_needed();
    pthread_mutex_unlock(&lock);
}

void jni_jobs_stop(uint64_t deadline)
{
    pthread_mutex_lock(&lock);
    exiting = true;
    pthread_mutex_unlock(&lock);
    /* Attaching to a JVM that is being torn down is not safe. A daemon that is already in it is like any other. */
    while (running && ring_now() < deadline)
        ring_wait(&running, 1, deadline);
}
