#include "lib/store/unwind_cache.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "lib/store/cache.h"
#include "lib/store/folder.h"
#include "lib/store/retention.h"
#include "lib/util/file.h"

static bool folder_path(const struct table_cache *cache, char path[PATH_MAX])
{
    return cache->base[0] && snprintf(path, PATH_MAX, "%s%s", cache->base, cache->folder) < PATH_MAX;
}

/* Return: a descriptor of the folder if it is a real one and this user's, or a negative errno. */
static int open_folder(const struct table_cache *cache, bool make)
{
    char path[PATH_MAX], *slash;
    struct stat status;
    int parent, folder;

    if (!folder_path(cache, path) || !(slash = strrchr(path, '/')))
        return -ENOENT;
    *slash = '\0';
    parent = make ? store_make(path, cache->access) : store_open(path);
    if (parent < 0)
        return parent;
    folder = make ? store_make_folder(parent, slash + 1, CONF_ACCESS_OWNER) : store_open_folder(parent, slash + 1);
    close(parent);
    if (folder >= 0 && (fstat(folder, &status) != 0 || status.st_uid != geteuid())) {
        close(folder);
        return -EPERM;
    }
    return folder;
}

bool table_cache_has(const struct table_cache *cache, const struct library_key *key)
{
    struct unwind_table table;
    char path[PATH_MAX];

    if (!cache->base[0] || !unwind_table_path(path, sizeof(path), cache->base, cache->folder, key) ||
        unwind_table_map(path, key, unwind_plain_load, &table) != 0)
        return false;
    unwind_table_unmap(&table);
    utimensat(AT_FDCWD, path, NULL, AT_SYMLINK_NOFOLLOW);
    return true;
}

static int write_file(int folder, const char *name, const struct buffer *table)
{
    char draft[NAME_MAX + 1];
    int fd;

    /* Exporters in different containers can have the same process id. */
    snprintf(draft, sizeof(draft), ".%d-%llx.tmp", getpid(), (unsigned long long)ring_now());
    fd = openat(folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    return fd < 0 ? -errno : file_fill_and_rename(fd, table->data, table->size, folder, draft, name);
}

int table_cache_put(const struct table_cache *cache, const struct library_key *key, const struct buffer *table)
{
    char path[PATH_MAX];
    int folder, error;

    if (table->size > cache->max_size)
        return -EFBIG;
    if (!unwind_table_path(path, sizeof(path), cache->base, cache->folder, key))
        return -ENAMETOOLONG;
    folder = open_folder(cache, true);
    if (folder < 0)
        return folder;

    const uint64_t held = cache_prune(folder, cache->max_size, cache->max_age_s);
    const uint64_t max_size =
        MIN(cache->max_size, room_limit(room_measure(folder), cache->ceiling, held) / CACHE_PARTS);

    if (retention_footprint(table->size) > max_size || !room_has(folder, table->size)) {
        error = -ENOSPC;
    } else {
        error = write_file(folder, strrchr(path, '/') + 1, table);
        (void)cache_prune(folder, max_size, cache->max_age_s);
    }
    close(folder);
    return error;
}

void table_cache_prune(const struct table_cache *cache)
{
    const int folder = open_folder(cache, false);

    if (folder < 0)
        return;
    (void)cache_prune(folder, cache->max_size, cache->max_age_s);
    close(folder);
}

void table_cache_remove_beside(const char *ring_path)
{
    const struct table_cache emptied = {.base = ring_path, .folder = UNWIND_FALLBACK_FOLDER};
    char path[PATH_MAX];

    table_cache_prune(&emptied);
    if (folder_path(&emptied, path))
        rmdir(path);
}
