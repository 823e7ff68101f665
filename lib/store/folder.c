#include "lib/store/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/store/room.h"
#include "lib/util/file.h"
#include "lib/util/text.h"

#define DRAFT_SUFFIX ".tmp"

enum {
    FOLDER_FLAGS = O_RDONLY | O_DIRECTORY | O_CLOEXEC,
    DRAFT_NAME_MAX = 1 + STORE_NAME_MAX + sizeof(DRAFT_SUFFIX),
};

static int or_errno(int result)
{
    return result < 0 ? -errno : result;
}

static int refuse(int fd, int err)
{
    close(fd);
    return err;
}

static mode_t folder_mode(enum conf_access access)
{
    return access == CONF_ACCESS_GROUP ? 0750 : 0700;
}

/* Lets the group in whatever the umask, and keeps an inherited set-group-id bit. Some file systems have no modes. */
static void share_folder(int fd, const struct stat *status, enum conf_access access)
{
    if (access == CONF_ACCESS_GROUP && (status->st_mode & 050) != 050)
        (void)fchmod(fd, (status->st_mode & 07777) | 050);
}

/* A trailing slash would make the kernel follow a link that we mean to look at first. */
static int copy_path(const char *store_dir, char path[PATH_MAX])
{
    size_t length = strlen(store_dir);

    if (length >= PATH_MAX)
        return -ENAMETOOLONG;
    while (length > 1 && store_dir[length - 1] == '/')
        length--;
    memcpy(path, store_dir, length);
    path[length] = '\0';
    return length ? 0 : -ENOENT;
}

int store_open(const char *store_dir)
{
    char path[PATH_MAX];
    struct stat link;
    int fd = copy_path(store_dir, path);

    if (fd < 0)
        return fd;
    fd = or_errno(open(path, FOLDER_FLAGS | O_NOFOLLOW));
    if (fd >= 0 || lstat(path, &link) != 0 || !S_ISLNK(link.st_mode))
        return fd;
    return link.st_uid == geteuid() || link.st_uid == 0 ? or_errno(open(path, FOLDER_FLAGS)) : -EPERM;
}

int store_make(const char *store_dir, enum conf_access access)
{
    char path[PATH_MAX];
    struct stat status;
    int fd = store_open(store_dir);

    if (fd != -ENOENT || copy_path(store_dir, path) != 0)
        return fd;
    /* Parents may come to hold other users' stores, as /var/lib/ringprof does. */
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (stat(path, &status) != 0 && mkdir(path, 0755) != 0 && errno != EEXIST)
            return -errno;
        *slash = '/';
    }
    if (mkdir(path, folder_mode(access)) != 0 && errno != EEXIST)
        return -errno;
    fd = store_open(path);
    if (fd >= 0 && fstat(fd, &status) == 0)
        share_folder(fd, &status, access);
    return fd;
}

int store_open_folder(int store, const char *folder)
{
    return or_errno(openat(store, folder, FOLDER_FLAGS | O_NOFOLLOW));
}

int store_open_jvm_folder(int store, const char *folder)
{
    const int service = store_open_folder(store, folder);

    if (service < 0)
        return service;

    const int fd = store_open_folder(service, STORE_JVM_FOLDER);

    close(service);
    return fd;
}

int store_make_folder(int store, const char *folder, enum conf_access access)
{
    struct stat status;
    int fd = store_open_folder(store, folder);

    if (fd == -ENOENT) {
        if (mkdirat(store, folder, folder_mode(access)) != 0 && errno != EEXIST)
            return -errno;
        fd = store_open_folder(store, folder);
    }
    if (fd < 0)
        return fd;
    if (fstat(fd, &status) != 0)
        return refuse(fd, -errno);
    if (status.st_uid != geteuid())
        return refuse(fd, -EPERM);
    share_folder(fd, &status, access);
    return fd;
}

int store_open_file(int folder, const struct store_name *name, enum store_file file, int flags)
{
    char text[STORE_NAME_MAX];
    struct stat status;

    store_name_format(name, file, text);

    int fd = openat(folder, text, flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);

    if (fd < 0)
        return errno == ELOOP || errno == EISDIR ? -EPERM : -errno;
    if (fstat(fd, &status) != 0)
        return refuse(fd, -errno);
    return S_ISREG(status.st_mode) ? fd : refuse(fd, -EPERM);
}

bool store_has_file(int folder, const struct store_name *name, enum store_file file)
{
    char text[STORE_NAME_MAX];
    struct stat status;

    store_name_format(name, file, text);
    return fstatat(folder, text, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(status.st_mode);
}

static int write_file(int folder, const struct store_name *name, enum store_file file, const void *data, size_t size,
                      enum conf_access access, int more_flags)
{
    const int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC | more_flags;
    char text[STORE_NAME_MAX];
    char draft[DRAFT_NAME_MAX];

    if (!room_has(folder, size))
        return -ENOSPC;
    store_name_format(name, file, text);
    (void)snprintf(draft, sizeof(draft), ".%s" DRAFT_SUFFIX, text);

    int fd = openat(folder, draft, flags, 0600);

    /* A window has one writer at a time, so a draft in the way is a dead one's. */
    if (fd < 0 && errno == EEXIST && unlinkat(folder, draft, 0) == 0)
        fd = openat(folder, draft, flags, 0600);
    if (fd < 0)
        return -errno;
    (void)fchmod(fd, folder_mode(access) & 0666);
    return file_fill_and_rename(fd, data, size, folder, draft, text);
}

int store_write(int folder, const struct store_name *name, enum store_file file, const void *data, size_t size,
                enum conf_access access)
{
    return write_file(folder, name, file, data, size, access, 0);
}

int store_write_synced(int folder, const struct store_name *name, enum store_file file, const void *data, size_t size,
                       enum conf_access access)
{
    const int err = write_file(folder, name, file, data, size, access, O_DSYNC);

    /* Some file systems cannot sync a folder. */
    if (!err)
        (void)fsync(folder);
    return err;
}

int store_remove(int folder, const struct store_name *name, enum store_file file)
{
    char text[STORE_NAME_MAX];

    store_name_format(name, file, text);
    return or_errno(unlinkat(folder, text, 0));
}

int store_open_own(int store, const char *text)
{
    const int fd = openat(store, text, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY, 0600);
    struct stat status;

    if (fd < 0)
        return -errno;
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == geteuid() && status.st_nlink == 1)
        return fd;
    return refuse(fd, -EPERM);
}

bool store_is_draft(const char *text)
{
    char inner[DRAFT_NAME_MAX];
    struct store_name name;

    if (text[0] != '.' || strlen(text) >= sizeof(inner) || !text_ends_with(text + 1, DRAFT_SUFFIX))
        return false;
    memcpy(inner, text + 1, strlen(text));
    /* The drafts of lib/util/file.h have a random part before the suffix. */
    for (int parts = 0; parts < 2 && strchr(inner, '.'); parts++) {
        *strrchr(inner, '.') = '\0';
        if (store_name_parse(inner, &name) >= 0)
            return true;
    }
    return false;
}
