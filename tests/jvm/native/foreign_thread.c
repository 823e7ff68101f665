/* A thread that the JVM never hears of, which uses 1.5 s of CPU time. */
#include <pthread.h>
#include <sys/prctl.h>

#include "base/clock.h"

void *foreign_work(void *unused);

void *foreign_work(void *unused)
{
    (void)unused;
    prctl(PR_SET_NAME, "foreigner");
    while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < 1500 * NS_PER_MS)
        for (volatile int i = 0; i < 100000; i++)
            continue;
    return NULL;
}

void Java_Foreigner_runThread(void);

void Java_Foreigner_runThread(void)
{
    pthread_t thread;

    if (pthread_create(&thread, NULL, foreign_work, NULL) == 0)
        pthread_join(thread, NULL);
}
