/* Stores what is left in the ring files of dead JVMs. */
#pragma once

#include "conf/conf.h"
#include "lib/drain/outbox.h"
#include "lib/util/intern.h"

/* Adds to `paths` each regular file in `dir` that is named like a ring file. Return: 0 or a negative errno. */
int recover_find(const char *dir, struct intern *paths);

struct recovery {
    struct outbox outbox;
    const char *store_dir; /* used if the JVM's own store cannot be */
    bool store_dir_wins;   /* used in any case */
};

struct recovered {
    uint32_t pid;
    uint32_t ending; /* enum ending_kind */
    uint64_t windows;
    uint64_t bytes;
    char service[CONF_NAME_MAX];
    char store_dir[CONF_PATH_MAX];
};

/*
 * recover() - store a dead JVM's last windows under its own identity, times and settings, and remove its ring file.
 * Return: 0; -EBUSY if the JVM lives, another drains the file or has done so, or it is not this user's; -EPROTO or
 *         -ENOTSUP as for ring_file_open(); or the error of the store. The file stays after any of these.
 */
int recover(const struct recovery *recovery, const char *path, struct recovered *recovered);
