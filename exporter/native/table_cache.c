#include "exporter/native/table_cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "exporter/store/folder.h"
#include "exporter/util/array.h"
#include "exporter/util/file.h"
#include "ring/clock.h"

struct cached_file {
    char name[NAME_MAX + 1];
    uint64_t size;
    uint64_t used; /* ns since the epoch */
};

typedef ARRAY(struct cached_file) cached_files;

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
    error = write_file(folder, strrchr(path, '/') + 1, table);
    close(folder);
    table_cache_prune(cache);
    return error;
}

static void list_files(DIR *folder, cached_files *files)
{
    for (const struct dirent *entry; (entry = readdir(folder));) {
        struct cached_file *file;
        struct stat status;

        if (fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISREG(status.st_mode))
            continue;
        file = array_push(files);
        if (!file)
            return;
        memcpy(file->name, entry->d_name, strlen(entry->d_name));
        file->size = (uint64_t)status.st_size;
        file->used = (uint64_t)status.st_mtim.tv_sec * NS_PER_S + (uint64_t)status.st_mtim.tv_nsec;
    }
}

static int newest_first(const void *left, const void *right)
{
    return COMPARE(((const struct cached_file *)right)->used, ((const struct cached_file *)left)->used);
}

void table_cache_prune(const struct table_cache *cache)
{
    const uint64_t now = clock_ns(CLOCK_REALTIME);
    const int fd = open_folder(cache, false);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    cached_files files = {0};
    uint64_t total = 0;

    if (!folder) {
        if (fd >= 0)
            close(fd);
        return;
    }
    list_files(folder, &files);
    if (files.count)
        qsort(files.items, files.count, sizeof(*files.items), newest_first);
    for (size_t i = 0; i < files.count; i++) {
        total += files.items[i].size;
        if (total > cache->max_size || files.items[i].used + cache->max_age_s * NS_PER_S <= now)
            unlinkat(fd, files.items[i].name, 0);
    }
    free(files.items);
    closedir(folder);
}

void table_cache_remove(const struct table_cache *cache)
{
    const struct table_cache emptied = {.base = cache->base, .folder = cache->folder};
    char path[PATH_MAX];

    table_cache_prune(&emptied);
    if (folder_path(cache, path))
        rmdir(path);
}
