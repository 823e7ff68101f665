/* Whole files. Each function returns 0 or a negative errno. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

#include "lib/util/buffer.h"

/* Appends the file's contents to `out`. -EFBIG if there are more than `limit` bytes. */
int file_read(const char *path, size_t limit, struct buffer *out);
int file_read_fd(int fd, size_t limit, struct buffer *out);

/* Writes all of `data`, through interruptions and short writes. */
int file_write_all(int fd, const void *data, size_t size);

/* Writes `data` to `fd`, closes that, and renames its file in `folder` from `draft` to `name`, or else removes it. */
int file_fill_and_rename(int fd, const void *data, size_t size, int folder, const char *draft, const char *name);

/*
 * A file that appears whole or not at all. It is written as ".NAME.XXXXXX.tmp" in the same folder, which is all
 * that a killed writer leaves behind. Nothing is synced: a reader must expect damage after a power cut.
 */
struct file_draft {
    int fd;
    char *temporary;
    char *path;
};

/* `mode` is applied as it is, whatever the umask. After success, call file_draft_commit() or file_draft_discard(). */
int file_draft_open(struct file_draft *draft, const char *path, mode_t mode);
int file_draft_commit(struct file_draft *draft);
void file_draft_discard(struct file_draft *draft);

/* Creates or replaces `path` through a draft. */
int file_write_atomic(const char *path, const void *data, size_t size, mode_t mode);
