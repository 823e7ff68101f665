#include "cli/commands/run/launch.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "lib/util/array.h"

static int spawn(char *const *program, const sigset_t *mask, pid_t *child)
{
    posix_spawnattr_t attributes;
    int error = posix_spawnattr_init(&attributes);

    if (error)
        return -error;
    error = posix_spawnattr_setsigmask(&attributes, mask);
    if (!error)
        error = posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    if (!error)
        error = posix_spawnp(child, program[0], NULL, &attributes, program, environ);
    posix_spawnattr_destroy(&attributes);
    return -error;
}

/* A key such as Ctrl-C signals the whole group, the program included. A hang-up may reach the leader alone. */
static bool needs_forwarding(const siginfo_t *info)
{
    return info->si_signo != SIGCHLD && (info->si_code != SI_KERNEL || info->si_signo == SIGHUP);
}

static int await_child(pid_t child, const sigset_t *signals)
{
    for (;;) {
        siginfo_t info;
        int status = 0;

        for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;)
            if (ended == child)
                return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
        if (sigwaitinfo(signals, &info) > 0 && needs_forwarding(&info))
            kill(child, info.si_signo);
    }
}

static void await_orphans(const sigset_t *signals, uint64_t grace_ns)
{
    uint64_t deadline = ring_now() + grace_ns;

    for (uint64_t now; (now = ring_now()) < deadline;) {
        struct timespec left = timespec_from_ns(deadline - now);
        pid_t ended = waitpid(-1, NULL, WNOHANG);

        if (ended < 0)
            return;
        int received = ended == 0 ? sigtimedwait(signals, NULL, &left) : SIGCHLD;
        if (received > 0 && received != SIGCHLD)
            return;
    }
}

int launch_and_wait(char *const *program, uint64_t grace_ns)
{
    static const int handled[] = {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1};
    sigset_t signals;
    sigset_t before;
    pid_t child = 0;

    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT_OF(handled); i++)
        sigaddset(&signals, handled[i]);
    sigprocmask(SIG_BLOCK, &signals, &before);

    /* Were it inherited as ignored, the exit status would be lost. */
    signal(SIGCHLD, SIG_DFL);

    /* The exporter of a killed JVM then becomes our child. Where this is denied, its last window may be missed. */
    prctl(PR_SET_CHILD_SUBREAPER, 1UL, 0UL, 0UL, 0UL);

    int status = spawn(program, &before, &child);
    if (status == 0) {
        status = await_child(child, &signals);
        await_orphans(&signals, grace_ns);
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
    return status;
}
