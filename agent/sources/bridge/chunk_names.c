#include "agent/sources/bridge/chunk_names.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/base/own_code.h"
#include "agent/jvm/imports.h"
#include "agent/walk/scratch.h"
#include "ring/bridge.h"
#include "ring/control.h"

enum {
    NUMBER_SIZE = 16,
    MOST_WAITING = 100,
    LINK_TRIES = 3,
};

typedef int open_function(const char *path, int flags, ...);

static open_function *real_open;
static open_function *real_open64;
static char index_path[PATH_MAX];
static _Atomic bool claiming;
static _Atomic uint32_t count;
static _Atomic int error;

static int make_folder(const char *path)
{
    return mkdir(path, 0700) == 0 || errno == EEXIST ? ring_bridge_open(path) : -errno;
}

/* The exporter removes the spool whenever it is empty, which may be just after we made it. */
static int link_into(const char *spool, const char *chunk, const char *number)
{
    int err = -ENOENT;

    for (int try = 0; err == -ENOENT && try < LINK_TRIES; try++) {
        const int folder = make_folder(spool);

        if (folder < 0) {
            err = folder;
        } else {
            err = linkat(AT_FDCWD, chunk, folder, number, 0) == 0 ? 0 : -errno;
            close(folder);
        }
    }
    return err;
}

/* The symbolic links come first, so that a JVM killed here leaves nothing that cannot be found. */
static int link_chunk(int index, const char *chunk, const char *number)
{
    char path[PATH_MAX];
    char spool[PATH_MAX];

    if (snprintf(path, sizeof(path), "%s", chunk) >= (int)sizeof(path) || !ring_bridge_go_up(path))
        return -ENAMETOOLONG;
    if (symlinkat(path, index, ".new") == 0)
        (void)renameat(index, ".new", index, RING_BRIDGE_REPOSITORY);
    if (!ring_bridge_go_up(path) || !ring_bridge_spool(ring_file, path, spool) ||
        snprintf(path, sizeof(path), "%s/%s", spool, number) >= (int)sizeof(path))
        return -ENAMETOOLONG;
    return symlinkat(path, index, number) == 0 ? link_into(spool, chunk, number) : -errno;
}

static void take(const char *chunk)
{
    const int index = ring_bridge_open(index_path);
    char number[NUMBER_SIZE];

    /* The recorder has one chunk open at a time. */
    chunks_finish();
    (void)snprintf(number, sizeof(number), "%u", ++count);

    const int err = index < 0 ? index : link_chunk(index, chunk, number);

    if (index >= 0)
        close(index);
    if (err)
        error = err;
    ring_bell(&ring_file->state->bridge_bell);
}

static RELAY int open_through(open_function *real, const char *path, int flags, va_list rest)
{
    const bool has_mode = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE;
    const int fd = real(path, flags, has_mode ? va_arg(rest, int) : 0);
    const int saved = errno;

    if (fd >= 0 && claiming && (flags & O_CREAT) && ring_bridge_is_dated(path)) {
        char folder[PATH_MAX];

        (void)snprintf(folder, sizeof(folder), "%s", path);
        if (ring_bridge_go_up(folder) && ring_bridge_is_dated(folder))
            take(path);
    }
    errno = saved;
    return fd;
}

static RELAY int on_open(const char *path, int flags, ...)
{
    va_list rest;

    va_start(rest, flags);

    const int fd = open_through(real_open64 ? real_open64 : real_open, path, flags, rest);

    va_end(rest);
    return fd;
}

int chunks_watch(void)
{
    const int index = ring_bridge_index(ring_file, index_path) ? make_folder(index_path) : -ENAMETOOLONG;

    if (index < 0)
        return index;
    close(index);

    /* Which of the two it calls depends on the JDK and the C library. In a 64-bit process they are one function. */
    const int large = imports_redirect(PATCH_OPEN64, (void *)on_open, (void **)&real_open64);
    const int plain = imports_redirect(PATCH_OPEN, (void *)on_open, (void **)&real_open);

    return large == 0 ? 0 : plain;
}

void chunks_claim(bool on)
{
    claiming = on;
}

void chunks_finish(void)
{
    if (atomic_exchange(&ring_file->state->bridge_finished, count) != count)
        ring_bell(&ring_file->state->exporter_bell);
}

uint32_t chunks_count(void)
{
    return count;
}

int chunks_take_error(void)
{
    return atomic_exchange(&error, 0);
}

bool chunks_are_clogged(void)
{
    return count - atomic_load(&ring_file->state->bridge_taken) > MOST_WAITING;
}

void chunks_repository(char *path)
{
    const int index = ring_bridge_open(index_path);
    const ssize_t length = index < 0 ? -1 : readlinkat(index, RING_BRIDGE_REPOSITORY, path, PATH_MAX - 1);

    if (length > 0)
        path[length] = '\0';
    if (index >= 0)
        close(index);
}
