#include "lib/drain/spool.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "lib/store/list.h"
#include "lib/util/file.h"
#include "ring/bridge.h"
#include "ring/control.h"

/* A rotation takes some milliseconds. The chunk of a later one goes with the next window. */
#define ROTATION_PATIENCE_NS (250 * NS_PER_MS)

enum {
    CHUNK_MAX = 256 << 20,
    ATTEMPTS = 3,
};

struct drain {
    const struct ring_file *file;
    int index;
    uint32_t last;
    spool_taker *take; /* NULL to discard */
    void *context;
};

void spool_rotate(const struct ring_file *file)
{
    struct ring_state *state = file->state;
    const uint64_t deadline = ring_now() + ROTATION_PATIENCE_NS;

    if (!atomic_load(&state->bridge_running) || atomic_load(&state->phase) != RING_PHASE_RUNNING)
        return;

    const uint32_t wanted = atomic_fetch_add(&state->bridge_rotations_wanted, 1) + 1;

    ring_bell(&state->bridge_bell);
    for (uint32_t served; (served = atomic_load(&state->bridge_rotations_served)) != wanted && ring_now() < deadline;)
        ring_wait(&state->bridge_rotations_served, served, deadline);
}

bool spool_has_news(const struct ring_file *file)
{
    return atomic_load(&file->state->bridge_finished) != atomic_load(&file->state->bridge_taken);
}

static int open_index(const struct ring_file *file, char path[PATH_MAX])
{
    return ring_bridge_index(file, path) ? ring_bridge_open(path) : -ENAMETOOLONG;
}

static bool read_link(int index, const char *name, char target[PATH_MAX])
{
    const ssize_t length = readlinkat(index, name, target, PATH_MAX - 1);

    target[length > 0 ? length : 0] = '\0';
    return length > 0;
}

/* Return: a descriptor of the spool that the link leads into, or a negative errno. */
static int open_spool(const struct drain *drain, const char *link, char path[PATH_MAX])
{
    char base[PATH_MAX];

    if (!read_link(drain->index, link, base) || !ring_bridge_go_up(base) || !ring_bridge_go_up(base) ||
        !ring_bridge_spool(drain->file, base, path))
        return -ENOENT;
    return ring_bridge_open(path);
}

static int read_chunk(int spool, const char *number, struct buffer *chunk)
{
    if (spool < 0)
        return spool;

    const int fd = openat(spool, number, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

    if (fd < 0)
        return -errno;

    const int err = file_read_fd(fd, CHUNK_MAX, chunk);

    close(fd);
    return err;
}

static void drain_one(const struct drain *drain, const char *link)
{
    const size_t digits = strspn(link, "0123456789");
    char number[NAME_MAX + 1];
    char attempt[NAME_MAX + 2];
    char path[PATH_MAX];
    struct buffer chunk = {0};

    if (!digits || strtoull(link, NULL, 10) > drain->last)
        return;
    (void)snprintf(number, sizeof(number), "%.*s", (int)digits, link);
    (void)snprintf(attempt, sizeof(attempt), "%s+", link);

    const int spool = open_spool(drain, link, path);
    const char *name = renameat(drain->index, link, drain->index, attempt) == 0 ? attempt : link;
    int err = -ENOENT;

    if (drain->take)
        err = strlen(link) - digits < ATTEMPTS ? read_chunk(spool, number, &chunk) : -ECANCELED;
    /* One that is gone was stored by an exporter that died before it had removed the link. */
    if (err == -ENOENT || drain->take(drain->context, err ? NULL : &chunk, err)) {
        if (spool >= 0) {
            (void)unlinkat(spool, number, 0);
            (void)rmdir(path);
        }
        (void)unlinkat(drain->index, name, 0);
    } else {
        (void)renameat(drain->index, name, drain->index, link);
    }
    if (spool >= 0)
        close(spool);
    buffer_release(&chunk);
}

static int note_link(void *context, int folder, const char *text)
{
    (void)folder;
    return intern_add(context, text, strlen(text)) ? 0 : -ENOMEM;
}

/* The links are listed first, since one that is renamed during a walk could come up again. */
static void drain_all(const struct drain *drain)
{
    struct intern links = {0};

    (void)store_walk(drain->index, DT_LNK, note_link, &links);
    for (uint32_t id = 1; id <= links.count; id++)
        drain_one(drain, intern_key(&links, id));
    intern_release(&links);
}

void spool_drain(const struct ring_file *file, bool all, spool_taker *take, void *context)
{
    const uint32_t finished = atomic_load(&file->state->bridge_finished);
    char path[PATH_MAX];
    const struct drain drain = {file, finished || all ? open_index(file, path) : -1, all ? UINT32_MAX : finished, take,
                                context};

    if (drain.index >= 0) {
        drain_all(&drain);
        close(drain.index);
    }
    atomic_store(&file->state->bridge_taken, finished);
}

static int remove_entry(void *context, int folder, const char *text)
{
    const bool *only_chunks = context;

    if (!*only_chunks || ring_bridge_is_dated(text))
        (void)unlinkat(folder, text, 0);
    return 0;
}

static void remove_repository(const struct ring_file *file, int index)
{
    char path[PATH_MAX];
    const bool named = read_link(index, RING_BRIDGE_REPOSITORY, path) && ring_bridge_is_dated(path);
    const int repository = named ? ring_bridge_open(path) : -1;

    if (repository < 0)
        return;
    if (atomic_load(&file->state->bridge_alone) && !ring_file_is_locked(file, RING_LOCK_JVM))
        (void)store_walk(repository, DT_REG, remove_entry, &(bool){true});
    close(repository);
    /* This fails, as it should, if anything is in there. */
    (void)rmdir(path);
}

void spool_remove(const struct ring_file *file)
{
    char path[PATH_MAX];
    const struct drain drain = {.file = file, .index = open_index(file, path), .last = UINT32_MAX};

    if (drain.index < 0)
        return;
    drain_all(&drain);
    remove_repository(file, drain.index);
    (void)store_walk(drain.index, DT_LNK, remove_entry, &(bool){false});
    close(drain.index);
    (void)rmdir(path);
}
