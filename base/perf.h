/* The system calls that every user of perf events makes. */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#if defined(__x86_64__)
#include "base/x86_64/syscall.h"
#else
#include "base/aarch64/syscall.h"
#endif

/* Opens an event on one thread, or with 0 on the caller. Return: its descriptor, or a negative errno. */
static inline int perf_open(const struct perf_event_attr *attributes, pid_t tid)
{
    const unsigned long close_on_exec = 8; /* PERF_FLAG_FD_CLOEXEC, which older headers lack */
    const long fd = syscall(SYS_perf_event_open, attributes, tid, -1, -1, close_on_exec);

    return fd < 0 ? -errno : (int)fd;
}

/* Return: 0 if it is no perf event. Some native code closes every descriptor, and then opens files of its own. */
static inline uint64_t perf_id(int fd)
{
    uint64_t id = 0;

    /* PERF_EVENT_IOC_ID, which older headers lack. */
    (void)bare_syscall(SYS_ioctl, fd, (long)_IOR('$', 7, uint64_t *), (long)&id);
    return id;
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
