#include "base/machine.h"

#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

uint32_t machine_cpus(void)
{
    cpu_set_t allowed;
    long count = sched_getaffinity(getpid(), sizeof(allowed), &allowed) == 0 ? CPU_COUNT(&allowed)
                                                                             : sysconf(_SC_NPROCESSORS_ONLN);

    return count > 0 ? (uint32_t)count : 1;
}

struct machine_memory machine_memory(void)
{
    char text[128];
    char *at = text;
    uint64_t bytes[3]; /* mapped, resident, and backed by files */

    (void)machine_read("/proc/self/statm", text, sizeof(text));
    for (size_t i = 0; i < 3; i++)
        bytes[i] = strtoull(at, &at, 10) * (uint64_t)sysconf(_SC_PAGESIZE);
    return (struct machine_memory){bytes[1], bytes[1] > bytes[2] ? bytes[1] - bytes[2] : 0};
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
