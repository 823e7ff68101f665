#include "exporter/delivery/backlog.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "exporter/delivery/delivery.h"
#include "exporter/util/text.h"

static int add_window(struct backlog *backlog, const char *path, uint32_t attempts)
{
    if (intern_find(&backlog->paths, path, strlen(path)))
        return 0;
    uint32_t *slot = array_push(&backlog->attempts);
    if (!slot)
        return -ENOMEM;
    *slot = attempts;
    if (intern_add(&backlog->paths, path, strlen(path)))
        return 0;
    backlog->attempts.count--;
    return -ENOMEM;
}

static int visit_marker(struct backlog *backlog, DIR *folder, const char *name, const char *path,
                        struct destination destination)
{
    struct marker marker;
    struct stat status;
    struct stat window;

    if (fstatat(dirfd(folder), name, &status, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISREG(status.st_mode) ||
        status.st_uid != geteuid())
        return 0;
    int error = marker_read(path, &marker);
    if (lstat(path, &window) != 0) {
        /* An empty one is what a power cut leaves; anything else that is no marker is not ours to remove. */
        bool ours = error == 0 || status.st_size == 0;

        if (errno == ENOENT && ours && labs(time(NULL) - status.st_mtime) > BACKLOG_ORPHAN_AGE_S)
            delivery_unmark(path);
        return 0;
    }
    if (error == 0 && marker_is_for(&marker, destination))
        return add_window(backlog, path, marker.attempts);
    if (error == 0 || error == -ENOTSUP)
        backlog->foreign++;
    else if (error == -EBADMSG)
        backlog->damaged += unlinkat(dirfd(folder), name, 0) == 0;
    else if (error != -ENOENT)
        return error;
    return 0;
}

static int visit_service(struct backlog *backlog, DIR *root, const char *store, const char *service,
                         struct destination destination)
{
    int fd = openat(dirfd(root), service, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    int error = 0;

    if (!folder) {
        error = errno == ENOTDIR || errno == ELOOP || errno == ENOENT || errno == EACCES ? 0 : -errno;
        if (fd >= 0)
            close(fd);
        return error;
    }
    for (const struct dirent *entry; (entry = readdir(folder));) {
        char path[PATH_MAX];

        if (!text_ends_with(entry->d_name, DELIVERY_MARKER_SUFFIX))
            continue;
        int stem = (int)(strlen(entry->d_name) - strlen(DELIVERY_MARKER_SUFFIX));
        snprintf(path, sizeof(path), "%s/%s/%.*s" MARKER_WINDOW_SUFFIX, store, service, stem, entry->d_name);
        int result = visit_marker(backlog, folder, entry->d_name, path, destination);
        error = error ? error : result;
    }
    closedir(folder);
    return error;
}

int backlog_find(struct backlog *backlog, const char *store, struct destination destination)
{
    DIR *root = opendir(store);
    int error = 0;

    if (!root)
        return errno == ENOENT ? 0 : -errno;
    for (const struct dirent *entry; (entry = readdir(root));) {
        int result = entry->d_name[0] == '.' ? 0 : visit_service(backlog, root, store, entry->d_name, destination);

        error = error ? error : result;
    }
    closedir(root);
    return error;
}

void backlog_release(struct backlog *backlog)
{
    intern_release(&backlog->paths);
    free(backlog->attempts.items);
    *backlog = (struct backlog){0};
}
