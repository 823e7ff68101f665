#include "exporter/identity/jar.h"

#include <limits.h>
#include <minizip/unzip.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/slice.h"
#include "lib/util/array.h"
#include "lib/util/file.h"
#include "lib/util/intern.h"
#include "lib/util/text.h"

enum {
    NAME_SIZE = 64,
    ENTRIES_MAX = 1 << 18,
};

struct jar {
    char *path;
    unzFile zip;         /* NULL for a folder */
    struct intern names; /* numbers `places` */
    ARRAY(unz64_file_pos) places;
};

/* Once, since each of minizip's own look-ups reads the whole directory, and a shaded jar's is long. */
static void list_entries(struct jar *jar)
{
    int error = unzGoToFirstFile(jar->zip);

    for (size_t i = 0; !error && i < ENTRIES_MAX; i++, error = unzGoToNextFile(jar->zip)) {
        char name[NAME_SIZE] = "";

        if (unzGetCurrentFileInfo64(jar->zip, NULL, name, sizeof(name), NULL, 0, NULL, 0) != UNZ_OK ||
            name[NAME_SIZE - 1] || text_ends_with(name, ".class") ||
            intern_add(&jar->names, name, strlen(name)) <= jar->places.count)
            continue;
        if (unzGetFilePos64(jar->zip, array_push(&jar->places)) != UNZ_OK)
            return;
    }
}

/* Opening a pipe or a device could block, or disturb it. */
static bool is_regular(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

/* minizip would take zeros for what is missing from a file that was cut short. */
static int has_failed(void *context, void *stream)
{
    (void)context;
    return ferror(stream) || feof(stream);
}

struct jar *jar_open(const char *path)
{
    struct jar *jar = *path ? calloc(1, sizeof(*jar)) : NULL;
    zlib_filefunc64_def access;

    if (!jar)
        return NULL;
    fill_fopen64_filefunc(&access);
    access.zerror_file = has_failed;
    jar->path = strdup(path);
    jar->zip = is_regular(path) ? unzOpen2_64(path, &access) : NULL;
    if (jar->zip)
        list_entries(jar);
    return jar;
}

void jar_close(struct jar *jar)
{
    if (!jar)
        return;
    if (jar->zip)
        unzClose(jar->zip);
    intern_release(&jar->names);
    free(jar->places.items);
    free(jar->path);
    free(jar);
}

static bool read_from_folder(const char *folder, const char *name, struct buffer *out)
{
    char path[PATH_MAX];
    struct textbuf text = textbuf_in(path, sizeof(path));

    textbuf_format(&text, "%s/%s", folder, name);
    return !text.overflowed && is_regular(path) && file_read(path, JAR_ENTRY_MAX, out) == 0;
}

static bool unpack(const struct jar *jar, uint32_t id, struct buffer *out)
{
    uint8_t *room = id && id <= jar->places.count ? buffer_reserve(out, JAR_ENTRY_MAX + 1) : NULL;

    if (!room || unzGoToFilePos64(jar->zip, &jar->places.items[id - 1]) != UNZ_OK ||
        unzOpenCurrentFile(jar->zip) != UNZ_OK)
        return false;
    const int size = unzReadCurrentFile(jar->zip, room, JAR_ENTRY_MAX + 1);
    const bool whole = size >= 0 && size <= JAR_ENTRY_MAX && unzeof(jar->zip);

    unzCloseCurrentFile(jar->zip);
    out->size = whole ? (size_t)size : 0;
    return whole;
}

bool jar_read(const struct jar *jar, const char *name, struct buffer *out)
{
    out->size = 0;
    if (jar && jar->zip)
        return unpack(jar, intern_find(&jar->names, name, strlen(name)), out);
    return jar && jar->path && read_from_folder(jar->path, name, out);
}
