#include "lib/drain/recover.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/drain/describe.h"
#include "lib/drain/journal.h"
#include "lib/store/list.h"
#include "ring/ring.h"

struct search {
    const char *dir;
    struct intern *paths;
};

static int visit(void *context, int folder, const char *text)
{
    const struct search *search = context;
    char path[PATH_MAX];

    (void)folder;
    if (!ring_file_name_matches(text))
        return 0;
    if (snprintf(path, sizeof(path), "%s/%s", search->dir, text) >= (int)sizeof(path))
        return -ENAMETOOLONG;
    return intern_add(search->paths, path, strlen(path)) ? 0 : -ENOMEM;
}

int recover_find(const char *dir, struct intern *paths)
{
    int folder = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (folder < 0)
        return -errno;

    int err = store_walk(folder, DT_REG, visit, &(struct search){dir, paths});

    close(folder);
    return err;
}

static bool claim(const struct ring_file *file)
{
    struct stat status;

    if (fstat(file->fd, &status) != 0 || status.st_uid != geteuid() || ring_file_is_locked(file, RING_LOCK_JVM))
        return false;
    /* Whoever held the lock before us may have finished the job. */
    return ring_file_try_lock(file, RING_LOCK_DRAIN) == 0 && !journal_is_removed(file);
}

static void use_store(struct conf *conf, const char *dir)
{
    (void)snprintf(conf->store.dir, sizeof(conf->store.dir), "%s", dir);
}

static void identify(const struct journal *journal, struct recovered *recovered)
{
    describe_service(journal->file, journal->conf, recovered->service);
    (void)snprintf(recovered->store_dir, sizeof(recovered->store_dir), "%s", journal->conf->store.dir);
    recovered->pid = journal->file->header.pid;
    recovered->ending = journal->last.ending;
    recovered->bytes = journal->bytes;
}

static int drain(const struct recovery *recovery, struct journal *journal, struct recovered *recovered)
{
    const struct ring_file *file = journal->file;
    const uint64_t stored = atomic_load(&file->seals->stored);
    const struct ending ending = ending_of(file, 0);

    /* An agent that died before it published its settings had not begun to profile. */
    if (!journal_read_settings(file, journal->conf) && !stored && !ring_used(file))
        return 0;
    journal->store_is_settled = recovery->store_dir_wins;
    if (recovery->store_dir_wins)
        use_store(journal->conf, recovery->store_dir);

    int err = journal_end(journal, ending);

    if (err && recovery->store_dir[0] && strcmp(journal->conf->store.dir, recovery->store_dir) != 0) {
        journal->store_is_settled = true;
        use_store(journal->conf, recovery->store_dir);
        err = journal_end(journal, ending);
    }
    recovered->windows = journal->last.number - stored;
    identify(journal, recovered);
    return err;
}

int recover(const struct recovery *recovery, const char *path, struct recovered *recovered)
{
    struct journal journal = {.outbox = recovery->outbox, .recovering = true};
    struct ring_file *file;
    int err = ring_file_open(path, &file);

    *recovered = (struct recovered){0};
    if (err == -EPERM || err == -EACCES || err == -ENOENT || (!err && !claim(file)))
        err = -EBUSY;
    if (!err && atomic_load(&file->state->phase) != RING_PHASE_DISCARDED && !atomic_load(&file->state->starting)) {
        journal.file = file;
        journal.conf = malloc(sizeof(*journal.conf));
        journal.symbols = native_symbols_new(0);
        err = journal.conf && journal.symbols ? drain(recovery, &journal, recovered) : -ENOMEM;
    }
    if (!err)
        journal_remove(file);
    native_symbols_free(journal.symbols);
    free(journal.conf);
    ring_file_close(file);
    return err;
}
