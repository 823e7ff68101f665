#include "agent/core/exporter.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/core/say.h"
#include "ring/clock.h"
#include "ring/control.h"

#define PROGRAM "ringprof-exporter"
#define FIRST_PAUSE_NS (100 * NS_PER_MS)
#define LONGEST_PAUSE_NS (60 * NS_PER_S)
#define EXIT_CHECK_NS (50 * NS_PER_MS)

static const struct ring_file *ring;
static char program[PATH_MAX + sizeof(PROGRAM)];
static char **child_environment;
static pid_t child;
static uint64_t started_at;
static uint64_t restart_at;
static uint64_t pause_ns;

static bool locate(void)
{
    Dl_info agent;

    if (!dladdr((void *)locate, &agent) || !realpath(agent.dli_fname, program))
        return false;
    memcpy(strrchr(program, '/') + 1, PROGRAM, sizeof(PROGRAM));
    return true;
}

static bool is_for_the_jvm(const char *variable)
{
    static const char *const prefixes[] = {"LD_PRELOAD=", "LD_LIBRARY_PATH=", "JAVA_TOOL_OPTIONS="};

    for (size_t i = 0; i < sizeof(prefixes) / sizeof(*prefixes); i++)
        if (strncmp(variable, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

static char **filter(char *const *environment)
{
    size_t count = 0;
    char **kept;

    while (environment[count])
        count++;
    kept = (char **)calloc(count + 1, sizeof(*kept));
    for (size_t i = 0, next = 0; kept && i < count; i++)
        if (!is_for_the_jvm(environment[i]))
            kept[next++] = environment[i];
    return kept;
}

/* Runs on the parent's memory, so it makes system calls and nothing else. The exporter closes the other descriptors. */
static __attribute__((noinline, noreturn)) void become_exporter(volatile int *failure)
{
    char *const arguments[] = {program, ring->path, NULL};
    const int null = open("/dev/null", O_RDWR);

    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (null < 0 || dup2(null, fd) < 0)
            close(fd);
    execve(program, arguments, child_environment);
    *failure = errno;
    _exit(127);
}

/* Return: 0 or a negative errno. */
static int spawn(void)
{
    static volatile int failure;
    sigset_t all;
    sigset_t before;
    pid_t pid;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    failure = 0;
    /* fork() would copy the page tables of the whole heap, and so does posix_spawn() in older glibc. */
    pid = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
    if (pid == 0)
        become_exporter(&failure); /* NOLINT(clang-analyzer-unix.Vfork) */
    if (pid < 0)
        failure = errno;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (pid > 0 && failure)
        (void)waitpid(pid, NULL, 0);
    child = failure ? 0 : pid;
    started_at = ring_now();
    return -failure;
}

bool exporter_start(const struct ring_file *file, char *const *environment)
{
    int err;

    ring = file;
    child_environment = filter(environment);
    if (!child_environment || !locate()) {
        say("not profiling: cannot tell which folder the agent is in: %s", strerror(errno));
        return false;
    }
    err = spawn();
    if (err)
        say("not profiling: cannot start %s: %s; it must be beside the agent, and executable", program, strerror(-err));
    return err == 0;
}

static void say_death(int status)
{
    if (status >= 0 && WIFSIGNALED(status))
        say("the exporter was killed by signal %d; starting another, and nothing is lost", WTERMSIG(status));
    else
        say("the exporter ended early (status %d); starting another. If this lasts, run %s to see why",
            status >= 0 ? WEXITSTATUS(status) : -1, program);
}

static void reap(uint64_t now)
{
    int status = -1;

    /* ECHILD: the application reaps children that are not its own. */
    if (!child || waitpid(child, &status, WNOHANG) == 0)
        return;
    child = 0;
    if (atomic_load(&ring->state->exporter_done))
        return;
    if (now - started_at > LONGEST_PAUSE_NS)
        pause_ns = 0;
    if (!pause_ns)
        say_death(status);
    restart_at = now + pause_ns;
    pause_ns = pause_ns ? 2 * pause_ns : FIRST_PAUSE_NS;
    pause_ns = pause_ns < LONGEST_PAUSE_NS ? pause_ns : LONGEST_PAUSE_NS;
}

static void restart(uint64_t now)
{
    ring_count(ring, RING_COUNTER_EXPORTER_RESTARTS, 1);
    if (spawn() != 0)
        restart_at = now + LONGEST_PAUSE_NS / 4;
}

void exporter_tend(uint64_t now)
{
    reap(now);
    if (!child && now >= restart_at && atomic_load(&ring->state->phase) == RING_PHASE_RUNNING)
        restart(now);
}

void exporter_await(uint64_t deadline, bool alone)
{
    _Atomic uint32_t *done = &ring->state->exporter_done;
    bool restarted = false;

    for (uint64_t now = ring_now(); now < deadline && !atomic_load(done); now = ring_now()) {
        if (alone)
            reap(now);
        if (alone && !child) {
            if (restarted || atomic_load(done))
                break;
            restart(now);
            restarted = true;
        }
        ring_wait(done, 0, deadline - now < EXIT_CHECK_NS ? deadline : now + EXIT_CHECK_NS);
    }
    /* Where no exporter can run, none would ever clear the file away. */
    if (alone && !child && !atomic_load(&ring->state->exporter_pid))
        (void)unlink(ring->path);
}

void exporter_relay_messages(void)
{
    char line[RING_MESSAGE_SIZE];

    for (int i = 0; i < RING_MESSAGE_SLOTS && ring_message_take(ring, line); i++)
        say_line(line);
}

void exporter_dismiss(void)
{
    /* It has nothing to finish, and nobody would reap it later. */
    if (child && kill(child, SIGKILL) == 0)
        (void)waitpid(child, NULL, 0);
    child = 0;
}
