#include "ring/bridge.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SUFFIX ".jvm"

static const char *last_component(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

bool ring_bridge_index(const struct ring_file *file, char path[PATH_MAX])
{
    return snprintf(path, PATH_MAX, "%s" SUFFIX, file->path) < PATH_MAX;
}

bool ring_bridge_spool(const struct ring_file *file, const char *base, char path[PATH_MAX])
{
    return snprintf(path, PATH_MAX, "%s/%s" SUFFIX "-chunks", base, last_component(file->path)) < PATH_MAX;
}

int ring_bridge_open(const char *path)
{
    const int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;

    if (fd < 0)
        return -errno;
    if (fstat(fd, &status) == 0 && status.st_uid == geteuid())
        return fd;
    close(fd);
    return -EPERM;
}

bool ring_bridge_go_up(char *path)
{
    char *slash = strrchr(path, '/');

    if (slash)
        *slash = '\0';
    return slash != NULL;
}

bool ring_bridge_is_dated(const char *path)
{
    const char *name = last_component(path);

    for (const char *shape = "0000_00_00_00_00_00"; *shape; shape++, name++)
        if (*shape == '0' ? *name < '0' || *name > '9' : *name != *shape)
            return false;
    return true;
}

bool ring_bridge_is_private(const char *event)
{
    static const char *const names[] = {
        "jdk.InitialEnvironmentVariable",
        "jdk.InitialSystemProperty",
        "jdk.InitialSecurityProperty",
        "jdk.SecurityPropertyModification",
        "jdk.JVMInformation",
        "jdk.StringFlag",
        "jdk.StringFlagChanged",
        "jdk.JavaAgent",
        "jdk.NativeAgent",
        "jdk.SystemProcess",
        "jdk.ProcessStart",
        NULL,
    };

    for (const char *const *name = names; *name; name++)
        if (strcmp(event, *name) == 0)
            return true;
    return false;
}
