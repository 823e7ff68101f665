#include "lib/symbols/derivation.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "lib/symbols/rules.h"
#include "lib/util/file.h"

enum {
    MAX_DESCRIPTORS = 1024, /* the exporter holds a few hundred at most */
    MAX_CPU_SECONDS = 60,
    READ_STEP = 64 * 1024,
};

static _Noreturn void work(const struct binary *library, const struct ring_file *file, int out, pid_t parent)
{
    const struct rlimit cpu = {MAX_CPU_SECONDS, MAX_CPU_SECONDS};
    struct buffer table = {0};

    munmap(file->mapping, file->header.file_size);
    for (int fd = STDERR_FILENO + 1; fd < MAX_DESCRIPTORS; fd++)
        if (fd != out && fd != library->fd)
            close(fd);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_DUMPABLE, 0);
    setrlimit(RLIMIT_CPU, &cpu);
    _exit(getppid() != parent || rules_derive(library, &table) != 0 ||
          file_write_all(out, table.data, table.size) != 0);
}

int derivation_start(const struct binary *library, const struct ring_file *file, struct derivation_job *job)
{
    const pid_t parent = getpid();
    int ends[2], error;

    if (pipe2(ends, O_CLOEXEC) != 0)
        return -errno;
    job->child = fork();
    if (job->child == 0)
        work(library, file, ends[1], parent);
    error = job->child < 0 ? -errno : 0;
    close(ends[1]);
    if (error)
        close(ends[0]);
    job->fd = ends[0];
    return error;
}

int derivation_read(const struct derivation_job *job, struct buffer *table)
{
    uint8_t *room = buffer_reserve(table, READ_STEP);
    const ssize_t got = room ? TEMP_FAILURE_RETRY(read(job->fd, room, READ_STEP)) : 0;

    if (!room || got < 0)
        return room ? -errno : -ENOMEM;
    table->size += (size_t)got;
    return got > 0;
}

static uint64_t to_ns(struct timeval time)
{
    return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_usec * NS_PER_US;
}

uint64_t derivation_end(struct derivation_job *job)
{
    struct rusage usage = {0};

    /* Only a child that has not been reaped is sure to own its id. */
    if (wait4(job->child, NULL, WNOHANG, &usage) == 0) {
        kill(job->child, SIGKILL);
        TEMP_FAILURE_RETRY(wait4(job->child, NULL, 0, &usage));
    }
    close(job->fd);
    return to_ns(usage.ru_utime) + to_ns(usage.ru_stime);
}
