#include "lib/util/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    READ_STEP = 64 * 1024
};

int file_read_fd(int fd, size_t limit, struct buffer *out)
{
    for (size_t total = 0; total <= limit;) {
        uint8_t *room = buffer_reserve(out, READ_STEP);
        if (!room)
            return -ENOMEM;
        ssize_t got = read(fd, room, READ_STEP);
        if (got == 0)
            return 0;
        if (got < 0 && errno != EINTR)
            return -errno;
        if (got > 0) {
            out->size += (size_t)got;
            total += (size_t)got;
        }
    }
    return -EFBIG;
}

int file_read(const char *path, size_t limit, struct buffer *out)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        return -errno;
    int error = file_read_fd(fd, limit, out);
    close(fd);
    return error;
}

int file_write_all(int fd, const void *data, size_t size)
{
    const char *next = data;
    while (size) {
        ssize_t written = write(fd, next, size);
        if (written < 0 && errno != EINTR)
            return -errno;
        if (written > 0) {
            next += written;
            size -= (size_t)written;
        }
    }
    return 0;
}

int file_fill_and_rename(int fd, const void *data, size_t size, int folder, const char *draft, const char *name)
{
    int error = file_write_all(fd, data, size);
    if (close(fd) != 0 && !error)
        error = -errno;
    if (!error && renameat(folder, draft, folder, name) != 0)
        error = -errno;
    if (error)
        (void)unlinkat(folder, draft, 0);
    return error;
}

static void forget_draft(struct file_draft *draft)
{
    free(draft->temporary);
    free(draft->path);
    *draft = (struct file_draft){.fd = -1};
}

int file_draft_open(struct file_draft *draft, const char *path, mode_t mode)
{
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    *draft = (struct file_draft){.fd = -1, .path = strdup(path)};
    if (asprintf(&draft->temporary, "%.*s.%.200s.XXXXXX.tmp", (int)(name - path), path, name) < 0)
        draft->temporary = NULL;

    int error = -ENOMEM;
    if (draft->path && draft->temporary) {
        draft->fd = mkostemps(draft->temporary, (int)strlen(".tmp"), O_CLOEXEC);
        error = draft->fd < 0 ? -errno : 0;
    }
    if (error) {
        forget_draft(draft);
        return error;
    }
    /* Some file systems have no modes, and the draft is then no less private than asked. */
    (void)fchmod(draft->fd, mode);
    return 0;
}

int file_draft_commit(struct file_draft *draft)
{
    int error = 0;
    if (close(draft->fd) != 0 || rename(draft->temporary, draft->path) != 0) {
        error = -errno;
        unlink(draft->temporary);
    }
    forget_draft(draft);
    return error;
}

void file_draft_discard(struct file_draft *draft)
{
    close(draft->fd);
    unlink(draft->temporary);
    forget_draft(draft);
}

int file_write_atomic(const char *path, const void *data, size_t size, mode_t mode)
{
    struct file_draft draft;
    int error = file_draft_open(&draft, path, mode);
    if (error)
        return error;
    error = file_fill_and_rename(draft.fd, data, size, AT_FDCWD, draft.temporary, draft.path);
    forget_draft(&draft);
    return error;
}
