/*
 * As a rule the program is started as an orphan. But every orphan of a PID namespace falls to its first process, and
 * the kernel hides from wait() only a child that was cloned with no exit signal and has never called exec. So a JVM
 * that is PID 1 makes one such child while it is still small, and that stays, as the program's parent.
 */
#include "agent/main/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/main/process_list.h"
#include "base/clock.h"
#include "base/machine.h"
#include "ring/control.h"

/* A copy of a larger process would stall it, and hold on to its memory. */
#define LARGEST_COPY (32L << 20)
#define PARENT_CHECK_NS (50 * NS_PER_MS)
#define PARENT_PATIENCE_NS (5 * NS_PER_S)

enum {
    DESCRIPTORS_CLOSED = 1024,
    STAT_FIELD_NAME = 2,
    STAT_FIELD_ARGUMENTS = 48,
};

/* Shared with the parent. Both counts are futexes. */
struct orders {
    _Atomic uint32_t given, done;
    _Atomic pid_t result;
};

static char *const *program_arguments;
static char *const *program_environment;
static struct orders *orders;
static pid_t parent;

/* Runs on the caller's memory, so it makes system calls and nothing else. The program closes the other descriptors. */
static __attribute__((noinline, noreturn)) void become_program(volatile int *failure)
{
    const int null = open("/dev/null", O_RDWR);

    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (null < 0 || dup2(null, fd) < 0)
            close(fd);
    execve(program_arguments[0], program_arguments, program_environment);
    *failure = errno;
    _exit(127);
}

static __attribute__((noinline)) pid_t start_child(void)
{
    static volatile int failure;
    pid_t pid;

    failure = 0;
    /* fork() would copy the page tables of the whole heap, and so does posix_spawn() in older glibc. */
    pid = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
    if (pid == 0)
        become_program(&failure); /* NOLINT(clang-analyzer-unix.Vfork) */
    if (pid < 0)
        return -errno;
    if (failure)
        (void)waitpid(pid, NULL, 0);
    return failure ? -failure : pid;
}

static __attribute__((noinline, noreturn)) void start_child_and_exit(volatile pid_t *result)
{
    *result = start_child();
    _exit(0);
}

static pid_t start_orphan(void)
{
    static volatile pid_t result;
    int adopts = 0;
    pid_t pid;

    /* A subreaper would get the orphan back. */
    if (prctl(PR_GET_CHILD_SUBREAPER, &adopts) == 0 && adopts)
        (void)prctl(PR_SET_CHILD_SUBREAPER, 0UL);
    result = 0;
    pid = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
    if (pid == 0)
        start_child_and_exit(&result); /* NOLINT(clang-analyzer-unix.Vfork) */
    if (pid < 0)
        result = -errno;
    else
        (void)waitpid(pid, NULL, 0);
    if (adopts)
        (void)prctl(PR_SET_CHILD_SUBREAPER, 1UL);
    return result;
}

/* Scripts find the JVM by its name, its command line or its executable, and must not find two. */
static void stop_looking_like_the_jvm(void)
{
    char stat[1024];
    char *field = machine_read("/proc/self/stat", stat, sizeof(stat)) ? strrchr(stat, ')') : NULL;

    for (int number = STAT_FIELD_NAME; field && number < STAT_FIELD_ARGUMENTS; number++)
        field = strchr(field + 1, ' ');
    if (field) {
        char *start = (char *)strtoul(field, &field, 10);
        const size_t size = (size_t)((char *)strtoul(field, NULL, 10) - start);

        if (start && size) {
            strncpy(start, PROCESS_NAME_OF_PARENT, size);
            start[size - 1] = '\0';
        }
    }
    (void)prctl(PR_SET_NAME, PROCESS_NAME_OF_PARENT);
    (void)prctl(PR_SET_DUMPABLE, 0UL);
}

/* All signals stay blocked. It ends with the namespace. */
static __attribute__((noreturn)) void be_parent(void)
{
    (void)signal(SIGCHLD, SIG_IGN);
    (void)prctl(PR_SET_CHILD_SUBREAPER, 1UL);
    (void)setsid();
    for (int fd = 0; fd < DESCRIPTORS_CLOSED; fd++)
        close(fd);
    stop_looking_like_the_jvm();
    for (uint32_t done = 0;;) {
        ring_wait(&orders->given, done, UINT64_MAX);
        if (atomic_load(&orders->given) == done)
            continue;
        done = atomic_load(&orders->given);
        atomic_store(&orders->result, start_child());
        atomic_store(&orders->done, done);
        ring_wake(&orders->done);
    }
}

static void make_parent(void)
{
    orders = mmap(NULL, sizeof(*orders), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    parent = orders == MAP_FAILED ? -1 : (pid_t)syscall(SYS_clone, 0L, 0L, 0L, 0L, 0L);
    if (parent == 0)
        be_parent();
}

static pid_t start_through_parent(void)
{
    const uint64_t deadline = ring_now() + PARENT_PATIENCE_NS;
    const uint32_t order = atomic_fetch_add(&orders->given, 1) + 1;

    ring_wake(&orders->given);
    for (uint32_t done; (done = atomic_load(&orders->done)) != order;) {
        if (waitpid(parent, NULL, WNOHANG | __WALL) != 0) {
            parent = -1;
            return start_child();
        }
        if (ring_now() >= deadline)
            return -ETIMEDOUT;
        ring_wait(&orders->done, done, ring_now() + PARENT_CHECK_NS);
    }
    return atomic_load(&orders->result);
}

void spawn_prepare(char *const *arguments, char *const *environment)
{
    program_arguments = arguments;
    program_environment = environment;
}

pid_t spawn_unseen(void)
{
    sigset_t all;
    sigset_t before;
    pid_t pid;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if (getpid() == 1 && !parent && machine_memory().anonymous < LARGEST_COPY)
        make_parent();
    pid = parent > 0 ? start_through_parent() : start_orphan();
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return pid;
}
