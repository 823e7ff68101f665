/* Calls that SA_RESTART does not restart, so that any signal during one shows. */
#include <errno.h>
#include <jni.h>
#include <poll.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"

enum {
    KINDS = 5,
    WAIT_US = 50,
};

JNIEXPORT void JNICALL Java_Waits_waitFor(JNIEnv *env, jclass class, jint seconds, jlongArray out);

static int wait_once(jlong turn, int epoll, sem_t *never)
{
    const struct timespec nap = {.tv_nsec = WAIT_US * 1000L};
    const uint64_t end = clock_ns(CLOCK_REALTIME) + (uint64_t)nap.tv_nsec;

    switch (turn % KINDS) {
    case 0:
        return nanosleep(&nap, NULL);
    case 1:
        return ppoll(NULL, 0, &nap, NULL);
    case 2:
        return select(0, NULL, NULL, NULL, &(struct timeval){.tv_usec = WAIT_US});
    case 3:
        return sem_timedwait(never, &(struct timespec){(time_t)(end / NS_PER_S), (long)(end % NS_PER_S)});
    default:
        return epoll_wait(epoll, &(struct epoll_event){0}, 1, 1);
    }
}

JNIEXPORT void JNICALL Java_Waits_waitFor(JNIEnv *env, jclass class, jint seconds, jlongArray out)
{
    const uint64_t end = clock_ns(CLOCK_MONOTONIC) + (uint64_t)seconds * NS_PER_S;
    const int epoll = epoll_create1(0);
    jlong counts[2] = {0};
    sem_t never;

    (void)class;
    sem_init(&never, 0, 0);
    for (; clock_ns(CLOCK_MONOTONIC) < end; counts[0]++) {
        for (const uint64_t until = clock_ns(CLOCK_MONOTONIC) + 100 * NS_PER_US; clock_ns(CLOCK_MONOTONIC) < until;)
            continue;
        counts[1] += wait_once(counts[0], epoll, &never) < 0 && errno == EINTR;
    }
    close(epoll);
    (*env)->SetLongArrayRegion(env, out, 0, 2, counts);
}
