#include "base/machine.h"

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

uint32_t machine_cpus(void)
{
    cpu_set_t allowed;
    long count = sched_getaffinity(getpid(), sizeof(allowed), &allowed) == 0 ? CPU_COUNT(&allowed)
                                                                             : sysconf(_SC_NPROCESSORS_ONLN);

    return count > 0 ? (uint32_t)count : 1;
}

bool machine_read(const char *path, char *text, size_t size)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    const ssize_t length = fd < 0 ? -1 : read(fd, text, size - 1);

    if (fd >= 0)
        close(fd);
    text[length > 0 ? length : 0] = '\0';
    return length > 0;
}
