/* ringprof-exporter RING_FILE: the process that the agent starts. It parts from the JVM, then serves it. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "exporter/main_loop.h"
#include "lib/drain/journal.h"
#include "lib/util/say.h"

enum {
    EXIT_USAGE = 2,
    BLIND_CLOSE_MAX = 65536,
    LOCK_TRIES = 100,
    LOCK_PAUSE_US = 10000,
    MMAP_THRESHOLD = 128 * 1024,
};

/* close_range() is not used: a seccomp filter that does not know it may kill the caller. */
static void close_inherited(void)
{
    DIR *open_fds = opendir("/proc/self/fd");

    if (!open_fds) {
        for (int fd = STDERR_FILENO + 1; fd < BLIND_CLOSE_MAX; fd++)
            close(fd);
        return;
    }
    for (const struct dirent *entry; (entry = readdir(open_fds));) {
        const int fd = (int)strtol(entry->d_name, NULL, 10);

        if (fd > STDERR_FILENO && fd != dirfd(open_fds))
            close(fd);
    }
    closedir(open_fds);
}

/* A pipe of the JVM's must not stay open here, and a closed 0, 1 or 2 must not become the ring file. */
static void replace_stdio(void)
{
    int nothing = open("/dev/null", O_RDWR);

    if (nothing < 0)
        nothing = open("/", O_PATH);
    for (int fd = 0; nothing >= 0 && fd <= STDERR_FILENO; fd++)
        (void)dup2(nothing, fd);
    if (nothing > STDERR_FILENO)
        close(nothing);
}

/* Signals that are meant for the JVM often reach its whole cgroup or process group, and we must outlast it. */
static void reset_signals(void)
{
    static const int ignored[] = {SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGPIPE, SIGXFSZ};
    sigset_t none;

    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;

        if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
            (void)signal(number, SIG_DFL);
    }
    for (size_t i = 0; i < COUNT_OF(ignored); i++)
        (void)signal(ignored[i], SIG_IGN);
    sigemptyset(&none);
    (void)sigprocmask(SIG_SETMASK, &none, NULL);
}

/* One arena, and large blocks always mapped apart, so that what a seal took can all be given back. */
static void tune_heap(void)
{
#ifdef __GLIBC__
    (void)mallopt(M_ARENA_MAX, 1);
    (void)mallopt(M_MMAP_THRESHOLD, MMAP_THRESHOLD);
#endif
}

/* A predecessor that was just killed may take a moment to let go. */
static int take_over(const struct ring_file *file)
{
    int err = ring_file_try_lock(file, RING_LOCK_DRAIN);

    for (int try = 1; err == -EAGAIN && try < LOCK_TRIES; try++) {
        usleep(LOCK_PAUSE_US);
        err = ring_file_try_lock(file, RING_LOCK_DRAIN);
    }
    return err;
}

static int explain(const char *argument)
{
    if (strcmp(argument, "--version") == 0)
        return puts("ringprof-exporter " RINGPROF_VERSION) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;

    const bool asked = strcmp(argument, "--help") == 0;

    (void)fputs("Usage: ringprof-exporter RING_FILE\n"
                "The agent starts this program. To recover a dead JVM's ring file, use 'ringprof ship'.\n",
                asked ? stdout : stderr);
    return asked ? EXIT_SUCCESS : EXIT_USAGE;
}

int main(int argc, char **argv)
{
    static struct ring_file *file;

    if (argc != 2 || argv[1][0] == '-')
        return explain(argc == 2 ? argv[1] : "");
    close_inherited();
    replace_stdio();
    (void)setsid();
    reset_signals();
    tune_heap();

    int err = ring_file_open(argv[1], &file);

    /* The JVM starts meanwhile. The agent then finds this done, or does it and reports any failure. */
    if (!err && atomic_load(&file->state->starting))
        (void)ring_file_allocate(file);
    if (!err)
        err = take_over(file);
    if (err == -ENOENT || (!err && journal_is_removed(file)))
        return EXIT_SUCCESS;
    if (!err) {
        say_through(file);
        err = main_loop(file);
    }
    return err ? EXIT_FAILURE : EXIT_SUCCESS;
}
