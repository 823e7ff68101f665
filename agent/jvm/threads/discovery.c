#include "agent/jvm/threads/discovery.h"

#include <dirent.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "agent/base/own_code.h"
#include "agent/jvm/imports.h"
#include "agent/jvm/threads/thread.h"
#include "base/clock.h"

#define TASKS "/proc/self/task"

enum {
    /* A scan is followed by this many times its length of rest, which bounds its cost however threads churn. */
    REST_FACTOR = 1000,
    LINKS_OF_EMPTY_FOLDER = 2,
};

typedef int create_function(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);

struct start {
    void *(*routine)(void *);
    void *argument;
};

static void *real_create;
static pid_t agent_tid;

static RELAY void *enter_and_run(void *copy)
{
    const struct start start = *(struct start *)copy;

    free(copy);
    (void)thread_enter(true);
    return start.routine(start.argument);
}

static RELAY int create_entered(pthread_t *id, const pthread_attr_t *attributes, void *(*routine)(void *),
                                void *argument)
{
    create_function *create = (create_function *)real_create;
    struct start *start = malloc(sizeof(*start));
    int err;

    if (!start)
        return create(id, attributes, routine, argument);
    *start = (struct start){routine, argument};
    err = create(id, attributes, enter_and_run, start);
    if (err)
        free(start);
    return err;
}

void discovery_hook(void)
{
    /* Without it the JVM's threads are still found, by their start event or by a scan, only later. */
    (void)imports_redirect(PATCH_PTHREAD_CREATE, (void *)create_entered, &real_create);
}

/* The clock is there only for a live thread of ours, whatever namespace /proc speaks of. A coarse one may be at 0. */
static bool lives(pid_t tid)
{
    return clock_gettime(thread_cpu_clock(tid), &(struct timespec){0}) == 0;
}

void discovery_scan(void)
{
    DIR *tasks = opendir(TASKS);

    if (!tasks)
        return;
    for (const struct dirent *task; (task = readdir(tasks));) {
        const pid_t tid = (pid_t)strtol(task->d_name, NULL, 10);

        if (tid <= 0 || tid == agent_tid || thread_find(tid))
            continue;
        threads_lock();
        if (!thread_find(tid) && lives(tid))
            (void)thread_add_found(tid);
        threads_unlock();
    }
    closedir(tasks);
}

static void remove_ended(void)
{
    for (uint32_t i = 0; i < threads_slot_count(); i++) {
        struct thread *thread = thread_slot(i);

        /* One that is attached to the JVM will enter the table properly as it detaches. */
        if (!thread->found || !thread->tid || atomic_load(&thread->java_thread))
            continue;
        threads_lock();
        if (thread->found && thread->tid && !lives(thread->tid))
            thread_remove(thread);
        threads_unlock();
    }
}

void discovery_tend(uint64_t now)
{
    static uint64_t rest_until;
    static uint64_t next_check;
    uint64_t start;
    struct stat tasks;
    bool matches;

    if (!agent_tid)
        agent_tid = current_tid();
    if (now < rest_until || stat(TASKS, &tasks) != 0)
        return;
    threads_lock();
    matches = tasks.st_nlink == LINKS_OF_EMPTY_FOLDER + 1 + (nlink_t)threads_count();
    threads_unlock();
    /* One thread's end can hide another's start from the count. */
    if (matches && now < next_check)
        return;
    start = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    remove_ended();
    if (!matches)
        discovery_scan();
    next_check = now + NS_PER_S;
    rest_until = now + (clock_ns(CLOCK_THREAD_CPUTIME_ID) - start) * REST_FACTOR;
}
