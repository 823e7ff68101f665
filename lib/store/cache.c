#include "lib/store/cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "lib/store/list.h"
#include "lib/store/retention.h"
#include "lib/util/array.h"

struct cached_file {
    char name[NAME_MAX + 1];
    uint64_t size;
    uint64_t used; /* ns since the epoch */
};

typedef ARRAY(struct cached_file) cached_files;

static int note_file(void *context, int folder, const char *name)
{
    cached_files *files = context;
    struct stat status;

    if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) != 0 || status.st_uid != geteuid())
        return 0;

    struct cached_file *file = array_push(files);

    if (!file)
        return -ENOMEM;
    memcpy(file->name, name, strlen(name));
    file->size = retention_footprint((uint64_t)status.st_size);
    file->used = (uint64_t)status.st_mtim.tv_sec * NS_PER_S + (uint64_t)status.st_mtim.tv_nsec;
    return 0;
}

static int newest_first(const void *left, const void *right)
{
    return COMPARE(((const struct cached_file *)right)->used, ((const struct cached_file *)left)->used);
}

uint64_t cache_prune(int folder, uint64_t max_size, uint64_t max_age_s)
{
    const uint64_t now = clock_ns(CLOCK_REALTIME);
    cached_files files = {0};
    uint64_t total = 0;
    uint64_t left = 0;

    (void)store_walk(folder, DT_REG, note_file, &files);
    if (files.count)
        qsort(files.items, files.count, sizeof(*files.items), newest_first);
    for (const struct cached_file *file = files.items; file && file < files.items + files.count; file++) {
        total += file->size;
        if (total > max_size || (file->used <= now && (now - file->used) / NS_PER_S >= max_age_s))
            (void)unlinkat(folder, file->name, 0);
        else
            left += file->size;
    }
    free(files.items);
    return left;
}
