/* The system calls that every user of perf events makes. */
#ifndef AGENT_PROBE_KERNEL_OPEN_H
#define AGENT_PROBE_KERNEL_OPEN_H

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Opens an event on one thread, or with 0 on the caller. Return: its descriptor, or a negative errno. */
static inline int perf_open(const struct perf_event_attr *attributes, pid_t tid)
{
    const unsigned long close_on_exec = 8; /* PERF_FLAG_FD_CLOEXEC, which older headers lack */
    const long fd = syscall(SYS_perf_event_open, attributes, tid, -1, -1, close_on_exec);

    return fd < 0 ? -errno : (int)fd;
}

/*
 * perf_send_signal() - have each overflow send a signal to that thread. It must not be a real-time one: those queue,
 * and the kernel answers a full queue with SIGIO, which kills.
 * Return: 0 or a negative errno.
 */
static inline int perf_send_signal(int fd, pid_t tid, int number)
{
    const struct f_owner_ex owner = {F_OWNER_TID, tid};

    if (fcntl(fd, F_SETSIG, number) != 0 || fcntl(fd, F_SETOWN_EX, &owner) != 0 || fcntl(fd, F_SETFL, O_ASYNC) != 0)
        return -errno;
    return 0;
}

#endif
