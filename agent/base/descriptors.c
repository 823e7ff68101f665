#include "agent/base/descriptors.h"

#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

static rlim_t kept;

int descriptor_keep(int fd)
{
    struct rlimit files;

    if (fd < 0)
        return fd;
    /* The kernel gives the lowest that is free, so a high one means that few are left. */
    if (getrlimit(RLIMIT_NOFILE, &files) != 0 || kept >= files.rlim_cur / 4 || (rlim_t)fd >= files.rlim_cur / 4 * 3) {
        close(fd);
        return -EMFILE;
    }
    kept++;
    return fd;
}

void descriptor_close(int fd)
{
    if (fd >= 0)
        close(fd);
    kept--;
}
